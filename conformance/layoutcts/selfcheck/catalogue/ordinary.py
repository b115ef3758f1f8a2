"""The ordinary bugs of two small libraries that know a few f32 layouts: impl/panels/ in C, and chunks.py.

ordinary.tsv has a row for each.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from layoutcts import backends
from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.installation import installed_file
from layoutcts.runner.protocol import Backend, Primitive, Unsupported
from layoutcts.selfcheck.catalogue.fault import Fault
from layoutcts.selfcheck.chunks import Chunks

_FORMATS = frozenset(("a", "ab", "ba", "abcd", "acdb", "aBcd8b", "strides"))


def panels_path() -> str:
    return str(installed_file("liblayoutcts_panels.so"))


@cache
def _panels_opener() -> backends.Opener:
    return backends.load(panels_path())


def panels(bug: str | None) -> Backend:
    return _panels_opener()(bug)


@cache
def _sound(library: backends.Opener) -> Backend:
    return library(None)


def _is_taken_by(library: backends.Opener, case: Case) -> bool:
    """Most cases are ruled out without asking, which is slow."""
    src = case.tensors.get("src")
    if not src or src.dtype != "f32" or case.attrs != NO_ATTRS:
        return False
    if not all(tensor.format in _FORMATS for tensor in case.tensors.values()):
        return False
    try:
        _sound(library).create(case).close()
    except Unsupported:
        return False
    return True


def _create(library: backends.Opener, bug: str, sound: Backend, case: Case) -> Primitive:
    return library(bug).create(case)


def _faults() -> Iterator[Fault]:
    libraries: dict[str, backends.Opener] = {"panels": panels, "chunks": Chunks}
    for row in Path(__file__).with_suffix(".tsv").read_text().splitlines()[1:]:
        library, op, name, kind, diagnosis, text = row.split("\t")
        takes, create = partial(_is_taken_by, libraries[library]), partial(_create, libraries[library], name)
        yield Fault(name, kind, text, op, takes, create, diagnosis=diagnosis)


FAULTS = tuple(_faults())
