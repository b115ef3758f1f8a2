"""A batch file or a terminal's text as the words that benchdnn would be given, nested files spliced in."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from layoutcts.plan.importers.problems import error_at, note
from layoutcts.textfiles import STANDARD_INPUT, display_name, read_text

MAX_DEPTH = 32
MAX_WORDS = 2_000_000  # with each nested file counted as often as it is included

REPRO = "__REPRO:"
# Around the words of a command, which has options of its own. White space keeps them from being a file's words.
BEGIN, END = " begin", " end"

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_PROGRAM = re.compile(r"""(?:^|[\s/\\"'])benchdnn(?:\.exe)?["']?\s+(?=-|[\\`^])""")
_COMMENT = re.compile(r"(?:^|\s)#")
_SHELL = re.compile(r"[0-9&]?[>|;&]")
_BATCH_LINE = re.compile(r"\s*(#|$|--[a-z]|[0-9]+([x_]|:[0-9]|\s*$)|(mb|[io]c|i[dhw])[0-9])")
_LINE_BREAKS = ("\\", "`", "^")


class Word(NamedTuple):
    text: str
    place: str


def words_of(lines: list[str], path: str, first_line: int = 1) -> Iterator[Word]:
    known: dict[Path, list[Word]] = {}
    found: dict[tuple[Path, str], Path] = {}
    top = Path(path).resolve() if path != STANDARD_INPUT else Path.cwd() / path
    stack, count = [(top, _file_words(lines, display_name(path), first_line))], 0
    while stack:
        word = next(stack[-1][1], None)
        if word is None:
            stack.pop()
            continue
        count += 1
        if count > MAX_WORDS:
            raise error_at(word.place, word.text, f"with its nested files, past the limit of {MAX_WORDS:,} words")
        if not word.text.startswith("--batch="):
            yield word
            continue
        key = stack[-1][0], word.text
        nested = found[key] = found.get(key) or _located(word, [file.parent for file, _ in reversed(stack)])
        if any(nested == file for file, _ in stack):
            raise error_at(word.place, word.text, "this batch file includes itself")
        if len(stack) > MAX_DEPTH:
            raise error_at(word.place, word.text, f"batch files nest past the limit of {MAX_DEPTH}")
        if nested not in known:
            known[nested] = list(_file_words(read_text(nested).split("\n"), str(nested)))
        stack.append((nested, iter(known[nested])))


def _located(word: Word, folders: list[Path]) -> Path:
    written = word.text.removeprefix("--batch=")
    folders = list(dict.fromkeys([*folders, Path.cwd()]))
    for folder in folders:
        for name in (written, written.replace("\\", "/")):
            try:
                if (folder / name).is_file():
                    return (folder / name).resolve()
            except OSError:  # such as a name that is too long
                continue
    raise error_at(word.place, word.text, f"no such file in {' or '.join(map(str, folders))}")


def _command_start(line: str) -> int | None:
    """Where the arguments begin, on a line that shows a command."""
    if REPRO not in line and "benchdnn" not in line:
        return None
    shown = _COMMENT.split(line, maxsplit=1)[0]
    if REPRO in shown:
        return line.index(REPRO) + len(REPRO)
    program = _PROGRAM.search(shown)
    return program.end() if program else None


def _file_words(lines: list[str], name: str, first_line: int = 1) -> Iterator[Word]:
    """Among commands, a line that is neither a command nor a batch file's is their output."""
    starts = list(map(_command_start, lines))
    has_commands = any(start is not None for start in starts)
    held: list[Word] = []
    in_command, output = False, []
    for number, (line, start) in enumerate(zip(lines, starts, strict=True), first_line):
        place = f"{name}:{number}"
        if start is not None and not in_command:
            in_command = True
            held.append(Word(BEGIN, place))
        elif has_commands and not held and not _BATCH_LINE.match(line):
            output.append(number)
            continue
        held += (Word(text, place) for text in _line_words(line[start or 0 :], in_command))
        if held and not held[-1].text.endswith(_LINE_BREAKS):
            yield from _glued(held)
            if in_command:
                yield Word(END, place)
            held, in_command = [], False
    yield from _glued(held)
    if output:
        note(name, f"lines taken for a command's output: {len(output)}, from line {output[0]} on")


def _line_words(line: str, in_command: bool) -> Iterator[str]:
    for match in _WORD.finditer(line):
        if match[0].startswith("#") or (in_command and _SHELL.match(match[0])):
            return
        if text := match[0].replace('"', "").replace("'", "").strip():
            yield text.removesuffix(";") if in_command else text


def _glued(words: Iterable[Word]) -> Iterator[Word]:
    """benchdnn joins the words around any line break, and a shell does not. Here the break must be inside a word."""
    parts: list[str] = []
    place, attached, broken = "", False, False
    for word in words:
        if word.text in _LINE_BREAKS:
            broken = True
            continue
        inside = parts and (attached or (broken and (parts[-1].endswith(tuple(",+:=")) or word.text[:1] in ",+:")))
        if not inside or word.text.startswith("--"):
            if parts:
                yield Word("".join(parts), place)
            parts, place = [], word.place
        attached, broken = word.text.endswith("\\"), False
        parts.append(word.text.removesuffix("\\"))
    if parts:
        yield Word("".join(parts), place)
