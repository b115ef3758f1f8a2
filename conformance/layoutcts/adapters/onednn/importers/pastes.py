"""Finds the problems in a terminal's text or a bug report: commands, their output, log records and batch lines."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from layoutcts.adapters.onednn.importers.batch import DRIVER_NAMES, OPTION_NAMES
from layoutcts.adapters.onednn.importers.verbose_log import has_record
from layoutcts.adapters.onednn.importers.words import LINE_BREAKS, Line, plain_text
from layoutcts.plan.importers.case_ids import ID_START
from layoutcts.plan.importers.problems import is_fence, is_meaningful

_DRIVER = rf"--(?:{'|'.join(DRIVER_NAMES)})(?![\w=-])"
_KNOWN_OPTION = rf"(?:{_DRIVER}|--reset\b|--(?:{'|'.join(sorted(OPTION_NAMES))})=)"
_PROBLEM = r"(?:[0-9]+(?:[x:][0-9]+)+(?:_?n\S+)?|_*(?:g[0-9]+_*)?(?:mb|[io]c|i[dhw])[0-9]+_*[a-z]{1,2}[0-9]\S*)"

# What ctest, docker build, a quoted mail or a shell's second prompt puts before a line.
_MARGIN = re.compile(r"\s*(?:(?:[0-9]+:|#[0-9]+ [0-9]+\.[0-9]+|>+)(?:\s+|$))*")
_ROOT_PROMPT = re.compile(r"# +(?=(?:\w+=\S* +)*\S*benchdnn\s)")
_COMMENT = re.compile(r"(?:^|\s)#")
_FULL_STOP = re.compile(r"(?<=[0-9])\.\s*$")
_CODE_SPAN = re.compile(r"(?<!`)`++([^`]++)`++|<code>([^<]*+)</code>")
_PROGRAM = re.compile(r"""(?:^|[\s/\\"'`$>])benchdnn(?:\.exe)?["']?\s+(?=["']?-|[\\`^]\s*$)""")
_ECHO = re.compile(r"(?:__REPRO:|\b(?:run|create):(?=\s+--))(.*)|^perf,.*?,(--[^,]*)")
_ID = re.compile(rf"(?<![\w./]){ID_START}[^\s\"'`]*")
_STARTS_DRIVER = re.compile(_DRIVER)
_STARTS_KNOWN_OPTION = re.compile(_KNOWN_OPTION)
_STARTS_BATCH = re.compile(rf"--[a-z]|{_PROBLEM}(?:\s+{_PROBLEM}|\s+--\S+)*\s*(?:#.*|\\)?$|[0-9]+$")
_SUSPECT = re.compile(rf"(?:{_DRIVER}|--(?:[sdw]?tag|[sd]?dt|attr-[a-z-]+)=).*(?:(?<!\S){_PROBLEM}|--batch=)")
_PROSE = re.compile(r"(?:[^\W\d_]+[,.!:]?\s+){2}[^\W\d_]")  # a line that starts with three words
_MAY_MATTER = re.compile(r"--|benchdnn|REPRO|[`~=\u2013\u2014]")
_MAX_RECENT_RECORDS = 1024


class PieceKind(Enum):
    COMMAND = auto()  # the arguments of one command, which has options of its own
    ECHO = auto()  # a problem as benchdnn prints it
    BATCH = auto()
    RECORD = auto()
    ID = auto()
    UNREAD = auto()  # prose with a problem in it, whose ends cannot be told


class Piece(NamedTuple):
    kind: PieceKind
    lines: list[Line]


def is_paste(texts: Iterable[str]) -> bool:
    """Whether it has a line that no batch file has. Prose counts only beside a line of benchdnn's options."""
    has_prose = has_options = False
    for text in texts:
        shown = _COMMENT.split(_without_margin(text), maxsplit=1)[0]
        if is_fence(text) or _PROGRAM.search(shown) or _ECHO.search(shown) or _CODE_SPAN.search(shown):
            return True
        has_prose |= bool(_PROSE.match(shown))
        has_options |= bool(_STARTS_KNOWN_OPTION.match(shown) or _SUSPECT.search(shown))
    return has_prose and has_options


def _without_margin(text: str) -> str:
    return _MARGIN.sub("", plain_text(text), count=1).rstrip()


class Paste:
    """A log has any program's output between its records, so less in it is taken for benchdnn's words."""

    def __init__(self, is_log: bool) -> None:
        self._is_log = is_log
        self._open: Piece | None = None  # the command or batch that the next line may belong to
        self._follows_batch = False
        self._fenced_lines: int | None = None  # how many the present block of code has had; None outside one
        self._is_batch_block = False
        self._recent_records: set[str] = set()

    @staticmethod
    def is_record(text: str) -> bool:
        return has_record(text) and not _without_margin(text).startswith("#")

    def pieces(self, lines: Iterable[Line]) -> Iterator[Piece]:
        for line in lines:
            if not self._may_skip(line.text):
                yield from self._read(Line(line.number, _without_margin(line.text)))
        yield from self._close()

    def _may_skip(self, text: str) -> bool:
        """Most lines of a long log repeat a record but for its time, or cannot hold a problem."""
        if not self._is_log or self._open or self._fenced_lines is not None:
            return False
        if "_verbose," not in text:
            return not _MAY_MATTER.search(text)
        untimed = text.rpartition(",")[0]
        if untimed in self._recent_records:
            return True
        if len(self._recent_records) == _MAX_RECENT_RECORDS:
            self._recent_records.clear()
        self._recent_records.add(untimed)
        return False

    def _close(self) -> list[Piece]:
        closed, self._open, self._follows_batch = self._open, None, False
        return [closed] if closed else []

    def _read(self, line: Line) -> Iterator[Piece]:
        if self._is_log:
            line = line._replace(text=_ROOT_PROMPT.sub("", line.text, count=1))
        if is_fence(line.text):
            self._fenced_lines = 0 if self._fenced_lines is None else None
            self._is_batch_block = False
            return
        if not is_meaningful(line.text):
            return
        if self._fenced_lines is not None:
            self._fenced_lines += 1
        if has_record(line.text):
            yield from self._close()
            yield Piece(PieceKind.RECORD, [line])
        elif self._open and self._continues(self._open, line.text):
            self._open.lines.append(line)
        elif spans := [line._replace(text=(code or tagged).strip()) for code, tagged in _CODE_SPAN.findall(line.text)]:
            yield from self._read_spans(line, spans)
        else:
            yield from self._read_plain(line)

    def _continues(self, piece: Piece, text: str) -> bool:
        """After a line break, or where a page has wrapped a command."""
        last = piece.lines[-1].text
        if last.endswith(LINE_BREAKS):
            return True
        if piece.kind is not PieceKind.COMMAND or not _STARTS_BATCH.match(text):
            return False
        last_word = last.rpartition(" ")[2].strip("\"'")
        if last_word.startswith("-") and not last_word.startswith(("--batch=", "--case=")):
            return True
        return not text.startswith("-") and not text.isdigit() and not self._is_log

    def _read_spans(self, line: Line, spans: list[Line]) -> Iterator[Piece]:
        """Prose may mention an option or a shape, so only a whole command in it is read."""
        yield from self._close()
        found = [piece for span in spans for piece in _whole_pieces(span, may_lack_program=True)]
        yield from found
        if not found and _SUSPECT.search(line.text.replace("`", " ")):
            yield Piece(PieceKind.UNREAD, [line])

    def _read_plain(self, line: Line) -> Iterator[Piece]:
        if found := _whole_pieces(line, may_lack_program=False):
            yield from self._close()
            if found[-1].kind is PieceKind.COMMAND:
                self._open = found.pop()
            yield from found
        elif self._is_batch_line(line.text):
            if not self._open or self._open.kind is not PieceKind.BATCH:
                yield from self._close()
                self._open = Piece(PieceKind.BATCH, [])
            self._open.lines.append(line)
            self._follows_batch = True
            self._is_batch_block |= self._fenced_lines == 1
        else:
            self._follows_batch = False
            if self._open and self._open.kind is PieceKind.COMMAND:
                yield from self._close()
            if _SUSPECT.search(line.text):
                yield Piece(PieceKind.UNREAD, [line])

    def _is_batch_line(self, text: str) -> bool:
        if self._is_batch_block or _STARTS_KNOWN_OPTION.match(text):
            return True
        if self._follows_batch or not (self._is_log or text.isdigit()):
            return _STARTS_BATCH.match(text) is not None
        return False


def _whole_pieces(line: Line, may_lack_program: bool) -> list[Piece]:
    """The commands, the echo of one or the ids that a line shows."""
    shown = _COMMENT.split(line.text, maxsplit=1)[0]
    if echo := _ECHO.search(shown):
        kind, texts = PieceKind.ECHO, [echo[1] or echo[2] or ""]
    elif commands := _PROGRAM.split(shown)[1:]:
        kind, texts = PieceKind.COMMAND, [_FULL_STOP.sub("", text.partition("; ")[0]) for text in commands]
    elif may_lack_program and _STARTS_DRIVER.match(shown) and _SUSPECT.search(shown):
        kind, texts = PieceKind.COMMAND, [shown]
    else:
        kind, texts = PieceKind.ID, [text.rstrip(".,:;") for text in _ID.findall(shown)]
    return [Piece(kind, [line._replace(text=text.rstrip())]) for text in texts]
