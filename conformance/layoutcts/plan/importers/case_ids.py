"""Lists of case ids, one a line, and a run's failures.jsonl."""

import json
import re
from collections.abc import Iterable, Iterator

from layoutcts.cases.case import Case
from layoutcts.errors import UsageError
from layoutcts.ops import parse_case
from layoutcts.plan.importers.problems import error_at, note

_ID = r"[\w.]+/(src[12]?|weights|bias|dst|t[0-9]+|program)="
_FIRST_LINE = re.compile(rf"""\s*(["']?{_ID}|\{{.*"id":\s*"{_ID})""")
_WHOLE_ID = re.compile(r'"id":\s*"([^"\\]+)"')


def starts_ids(line: str) -> bool:
    return _FIRST_LINE.match(line) is not None


def read_ids(lines: Iterable[str], name: str) -> Iterator[Case]:
    """An id that is repeated runs once."""
    seen: set[str] = set()
    torn: tuple[str, str] | None = None  # a line of JSON that is an error unless it is the last
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if torn:
            raise error_at(*torn, 'expected a JSON object with an "id"')
        place = f"{name}:{number}"
        text = _id_in_json(line) if line.startswith("{") else re.split(r"\s#", line, maxsplit=1)[0].strip(" \t\"'")
        if text is None:
            torn = place, line
        elif text not in seen:
            seen.add(text)
            yield _case(text, place)
    if torn and (whole := _WHOLE_ID.search(torn[1])):
        yield from [] if whole[1] in seen else [_case(whole[1], torn[0])]
    elif torn and torn[1].endswith("}"):
        raise error_at(*torn, 'expected a JSON object with an "id"')
    elif torn:
        note(torn[0], "the last line is cut short, and left out")


def _id_in_json(line: str) -> str | None:
    try:
        text = json.loads(line).get("id")
    except (ValueError, RecursionError):
        return None
    return text if isinstance(text, str) else None


def _case(text: str, place: str) -> Case:
    try:
        return parse_case(text)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
