"""--dump: the input, expected and actual bytes of each case, as files."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from layoutcts.cases.ids import case_id
from layoutcts.errors import UsageError
from layoutcts.runner.session import Evidence


def dump_into(root: Path) -> Callable[[Evidence], None]:
    def dump(evidence: Evidence) -> None:
        name = case_id(evidence.case)
        folder = root / f"{evidence.case.op}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _write(folder, name, evidence)
        except OSError as error:
            raise UsageError(f"cannot dump into {folder}: {error.strerror}") from None

    return dump


def _write(folder: Path, name: str, evidence: Evidence) -> None:
    """Called before an execution too, so that a crash leaves its inputs."""
    buffers = {}
    for role, dtype, geometry, before, after, is_output in evidence.staged:
        if after is None:
            continue
        pages = None if before.pages is None else before.pages.tolist()
        buffers[role] = {"dtype": dtype.name, "layout": geometry and geometry._asdict(), "sparse_pages": pages}
        before.body.tofile(folder / f"{role}.input.bin")
        if is_output:
            after.body.tofile(folder / f"{role}.expected.bin")
        if role in evidence.frames and (is_output or evidence.frames[role] is not after.frame):
            evidence.frames[role][before.margin : -before.margin].tofile(folder / f"{role}.actual.bin")
    (folder / "case.json").write_text(json.dumps({"id": name, "buffers": buffers}) + "\n")
