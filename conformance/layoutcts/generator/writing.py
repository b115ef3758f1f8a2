"""Writes the modules of a suite into its folder, without losing a user's files."""

from itertools import count
from pathlib import Path

from layoutcts.errors import UsageError
from layoutcts.generator.stamps import OWN, stamp_of


def _ours(folder: Path) -> list[Path]:
    """The rendered modules. Those with a vendor's own sweeps stay until the vendor renders or deletes them."""
    return [path for path in sorted(folder.glob("*.py")) if (stamp := stamp_of(path)) and stamp.templates != OWN]


def stale_files(folder: Path, files: dict[str, str]) -> list[str]:
    def is_fresh(name: str) -> bool:
        return (folder / name).is_file() and (folder / name).read_text(errors="replace") == files.get(name)

    return sorted(name for name in {*files, *(path.name for path in _ours(folder))} if not is_fresh(name))


def generate(folder: Path, files: dict[str, str]) -> list[str]:
    """Write the modules in place of those rendered before, and say what was done. An edited one is kept as a copy."""
    lines = []
    try:
        for name in files:
            if (folder / name).exists() and not stamp_of(folder / name):
                raise UsageError(f"{folder / name} was not rendered by layoutcts; move it away first")
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted({*_ours(folder), *(folder / name for name in files)}):
            if path.exists() and (stamp := stamp_of(path)) and stamp.is_edited:
                copy = next(each for n in count(1) if not (each := Path(f"{path}.kept{n}")).exists())
                path.rename(copy)
                lines.append(f"{path} may hold edits, so it is kept as {copy}")
            if path.name in files:
                path.write_text(files[path.name], encoding="utf-8")
                lines.append(str(path))
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from None
    return lines
