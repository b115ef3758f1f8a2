"""Users' files as cases. A file's kind is told by its content; docs/workloads.md has the formats."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from layoutcts.errors import UsageError
from layoutcts.plan.families import Skipped
from layoutcts.plan.importers.benchdnn import read_benchdnn
from layoutcts.plan.importers.benchdnn.words import words_of
from layoutcts.plan.importers.case_ids import read_ids, starts_ids
from layoutcts.plan.importers.problems import MAX_PROBLEMS, Problem, note
from layoutcts.plan.importers.verbose_log import has_record, read_log
from layoutcts.textfiles import MAX_TEXT_CHARACTERS, STANDARD_INPUT, display_name, read_lines

_COMMENT = re.compile(r"\s*#(?![0-9]+ )")  # docker build numbers its lines so
_MAX_HELD_LINES = 2_000_000


def read_problems(path: str, ops: tuple[str, ...], overrides: tuple[str, ...] = ()) -> Iterator[Problem]:
    """`ops` tells the driver of a batch file that names none; `overrides` are for a graph."""
    return iter(_kept(path, ops, overrides)) if is_stream(path) else _counted(path, ops, overrides)


def is_stream(path: str) -> bool:
    """Whether it can be read only once, as a pipe."""
    return path == STANDARD_INPUT or not os.path.isfile(path)


@cache
def _kept(path: str, ops: tuple[str, ...], overrides: tuple[str, ...]) -> tuple[Problem, ...]:
    return tuple(_counted(path, ops, overrides))


def _counted(path: str, ops: tuple[str, ...], overrides: tuple[str, ...]) -> Iterator[Problem]:
    count = 0
    for count, problem in enumerate(_by_content(path, ops, overrides), 1):
        if count > MAX_PROBLEMS:
            raise UsageError(f"{display_name(path)}: past the limit of {MAX_PROBLEMS:,} problems a file")
        if count == 1 and overrides and not isinstance(problem, Skipped) and problem.op != "graph":
            note(display_name(path), "it is no graph in JSON, so --override leaves it as it is")
        yield problem
    if not count:
        note(display_name(path), "it holds no problem to run")


def _by_content(path: str, ops: tuple[str, ...], overrides: tuple[str, ...]) -> Iterable[Problem]:
    """Any amount of other output may come before a log's first record, so only the end rules a log out."""
    name, lines = display_name(path), read_lines(path)
    held: list[str] = []
    first, characters, dropped = "", 0, 0
    for line in lines:
        if has_record(line) and not _COMMENT.match(line):
            return read_log(chain(held, ("" for _ in range(dropped)), [line], lines), path, ops)
        if not first and not line.lstrip().startswith("#"):
            first = line.strip()
            if starts_ids(first):
                return read_ids(chain(held, [line], lines), name)
        characters += len(line) + 1
        if characters > MAX_TEXT_CHARACTERS or len(held) == _MAX_HELD_LINES:
            dropped += 1
        else:
            held.append(line)
    if dropped:
        raise UsageError(f"{name}: no log or list of ids, and past the limit of 64 Mi characters or 2,000,000 lines")
    if first.startswith("{"):
        from layoutcts.plan.importers.graph_json import read_graph

        return read_graph("\n".join(held), name, overrides)
    return read_benchdnn(words_of(held, path), ops)
