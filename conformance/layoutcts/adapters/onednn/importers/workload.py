"""Tells oneDNN's kinds of file apart, and reads each whole."""

from collections.abc import Iterable, Iterator
from itertools import chain

from layoutcts.adapters.onednn.importers.batch import driver_of_file, read_benchdnn
from layoutcts.adapters.onednn.importers.pastes import Paste, Piece, PieceKind, is_paste
from layoutcts.adapters.onednn.importers.verbose_log import Log
from layoutcts.adapters.onednn.importers.words import Line, words_of
from layoutcts.cases.case import Case
from layoutcts.cases.ids import case_id
from layoutcts.cases.registry import parse_case
from layoutcts.errors import UsageError
from layoutcts.plan.importers.problems import Problem, Unchecked, is_fence, is_meaningful
from layoutcts.textfiles import MAX_TEXT_CHARACTERS, display_name

_MAX_HELD_LINES = 2_000_000


def read_workload(
    lines: Iterable[str], path: str, ops: tuple[str, ...], overrides: tuple[str, ...]
) -> Iterable[Problem]:
    """Any amount of other output may come before a log's first record, so only the end rules a log out."""
    name, numbered = display_name(path), map(Line._make, enumerate(lines, 1))
    held: list[Line] = []
    characters = 0
    for line in numbered:
        held.append(line)
        characters += len(line.text) + 1
        if Paste.is_record(line.text):
            return _read_paste(chain(held, numbered), path, ops, is_log=True)
        if characters > MAX_TEXT_CHARACTERS or len(held) > _MAX_HELD_LINES:
            return _read_long_log(chain(held, numbered), path, ops)
    texts = [line.text for line in held]
    if next(filter(is_meaningful, texts), "").lstrip().startswith("{"):
        from layoutcts.adapters.onednn.importers.graph_json import read_graph

        return read_graph("\n".join("" if is_fence(text) else text for text in texts), name, overrides)
    if is_paste(texts):
        return _read_paste(held, path, ops, is_log=False)
    return read_benchdnn(words_of(held, path), ops, driver_of_file(path))


def _read_long_log(lines: Iterable[Line], path: str, ops: tuple[str, ...]) -> Iterator[Problem]:
    """Only a log may be this long."""
    paste = Paste(is_log=True)
    before: list[Piece] = []
    pieces, size = paste.pieces(lines), 0
    for piece in pieces:
        before.append(piece)
        size += len(piece.lines)
        if piece.kind is PieceKind.RECORD:
            return _read_pieces(chain(before, pieces), path, ops, is_log=True)
        if size > _MAX_HELD_LINES:
            break
    limits = "64 Mi characters or 2,000,000 lines"
    raise UsageError(f"{display_name(path)}: no log or list of ids, and past the limit of {limits}")


def _read_paste(lines: Iterable[Line], path: str, ops: tuple[str, ...], is_log: bool) -> Iterator[Problem]:
    return _read_pieces(Paste(is_log).pieces(lines), path, ops, is_log)


def _read_pieces(pieces: Iterable[Piece], path: str, ops: tuple[str, ...], is_log: bool) -> Iterator[Problem]:
    """Output repeats the problems of its command, and its own. Those run once."""
    log, name = Log(), display_name(path)
    seen: set[str] = set()
    for piece in pieces:
        place = f"{name}:{piece.lines[0].number}"
        for problem in _problems(piece, log, path, place, ops, is_log):
            key = case_id(problem) if isinstance(problem, Case) else problem.label
            if key not in seen or piece.kind in (PieceKind.COMMAND, PieceKind.BATCH):
                seen.add(key)
                yield problem


def _problems(piece: Piece, log: Log, path: str, place: str, ops: tuple[str, ...], is_log: bool) -> Iterator[Problem]:
    text = piece.lines[0].text
    try:
        if piece.kind is PieceKind.RECORD:
            yield from log.problems(text, place)
        elif piece.kind is PieceKind.ID:
            yield parse_case(text)
        elif piece.kind is PieceKind.UNREAD:
            yield Unchecked("", place, f"{place} seems to hold a problem, but no whole command, and was not read")
        else:
            is_command = piece.kind is not PieceKind.BATCH
            yield from read_benchdnn(words_of(piece.lines, path, is_command), ops)
    except UsageError as error:
        # What a user typed can be put right. What a program printed cannot, and must not keep the rest from running.
        if not is_log and piece.kind in (PieceKind.COMMAND, PieceKind.BATCH):
            raise
        yield Unchecked("", place, str(error))
