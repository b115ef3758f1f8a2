"""A buffer drawn in memory order, a character an element."""

import numpy as np

from layoutcts.formats.packing import DATA, GAP, PADDING, SPARE, Bytes, units_of
from layoutcts.runner.staging import Staged
from layoutcts.triage.diagnosis.scene import Scene

_WIDTH, _GROUP, _ROWS = 64, 8, 6
_LEGEND = {
    ".": "right",
    "X": "wrong",
    "0": "zero padding",
    "P": "dirty padding",
    "-": "gap",
    "G": "changed gap",
    "I": "changed input",
    "!": "written outside",
}
_BAD = list(b"XPGI!")


def _marks(buffer: Staged, frame: Bytes, scene: Scene | None) -> tuple[Bytes, int]:
    """A character for each position of the frame, and the position at which the buffer starts."""
    image = buffer.after or buffer.before
    changed = units_of(frame, buffer.dtype) != units_of(image.frame, buffer.dtype)
    start, size = image.margin * 8 // buffer.dtype.bits, image.body.size * 8 // buffer.dtype.bits
    marks = np.where(changed, ord("!"), ord(" ")).astype(np.uint8)
    inside, changed = marks[start : start + size], changed[start : start + size]
    if scene:
        regions = np.full(size, GAP)
        regions[: scene.placement.regions().size] = scene.placement.regions()
        for region, (good, bad) in {DATA: b"..", PADDING: b"0P", GAP: b"-G", SPARE: b"  "}.items():
            inside[regions == region] = np.where(changed[regions == region], bad, good)
        inside[scene.placement.offsets[scene.wrong]] = ord("X")
    else:
        inside[:] = np.where(changed & (buffer.after is not None), ord("I"), ord("."))
    return marks, start


def buffer_map(buffer: Staged, frame: Bytes, scene: Scene | None) -> list[str]:
    """All of a small buffer, and of a larger one the first rows that have a mark. Nothing if it is right."""
    marks, start = _marks(buffer, frame, scene)
    lead = -start % _WIDTH
    rows = np.pad(marks, (lead, -(lead + marks.size) % _WIDTH), constant_values=ord(" ")).reshape(-1, _WIDTH)
    marked, used = np.flatnonzero(np.isin(rows, _BAD).any(axis=1)), np.flatnonzero((rows != ord(" ")).any(axis=1))
    if not marked.size:
        return []
    shown = (used if used.size <= _ROWS else marked[:_ROWS]).tolist()
    lines, previous = [], int(used[0]) - 1
    for row in shown:
        position = row * _WIDTH - lead - start
        in_sparse_image = scene and 0 <= position < scene.placement.size
        byte = scene.placement.byte_offset(position) if scene and in_sparse_image else position * buffer.dtype.bits // 8
        text = rows[row].tobytes().decode()
        groups = " ".join(text[at : at + _GROUP] for at in range(0, _WIDTH, _GROUP))
        lines += [f"{':':>8}"] * (row > previous + 1) + [f"{byte:>8}  {groups}".rstrip()]
        previous = row
    if previous < used[-1]:
        more = int(np.isin(rows[previous + 1 :], _BAD).sum())
        lines.append(f"{':':>8}" + (f"  and {more:,} more marks" if more else ""))
    present = rows[shown].tobytes().decode()
    legend = ", ".join(f"{mark} {meaning}" for mark, meaning in _LEGEND.items() if mark in present)
    return [f"{buffer.role} in memory order, by byte offset ({legend}):", *lines]
