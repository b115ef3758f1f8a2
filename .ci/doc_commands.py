#!/usr/bin/env python3
"""Runs the fenced `sh` blocks of a Markdown page in order, in one bash, in the current folder.

Any command that fails ends the run. A comment on the line before a block changes that:

    <!-- exits 1 -->          the block's last command must end with this status
    <!-- not run: WHY -->     the block is left out
"""

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(r"^(?:<!-- (?P<note>.*) -->\n)?(?P<indent> *)```(?P<language>.*)\n(?P<text>(?s:.*?))^ *```$", re.M)


class Block(NamedTuple):
    line: int
    text: str
    status: int


def blocks_of(page: str) -> list[Block]:
    blocks = []
    for match in FENCE.finditer(page):
        note = match["note"] or ""
        if match["language"].strip() == "sh" and not note.startswith("not run:"):
            expected = re.fullmatch(r"exits (\d+)", note)
            text = re.sub(f"^{match['indent']}", "", match["text"], flags=re.M)
            blocks.append(Block(page.count("\n", 0, match.start("text")), text, int(expected[1]) if expected else 0))
    return blocks


def commands_of(text: str) -> list[str]:
    """Whole commands, as bash parses them. Each gets its own check, since `set -e` overlooks a failure before &&."""
    commands, pending = [], ""
    for line in text.splitlines(keepends=True):
        pending += line
        if not pending.strip() or pending.lstrip().startswith("#"):
            pending = ""
        elif not line.endswith("\\\n") and not subprocess.run(["bash", "-nc", pending], capture_output=True).stderr:
            commands.append(pending)
            pending = ""
    return [*commands, pending] if pending else commands


def script_of(name: str, blocks: list[Block]) -> str:
    lines = ["set -uo pipefail"]
    for line, text, status in blocks:
        place, commands = f"{name}:{line}", commands_of(text)
        lines.append(f"echo {shlex.quote(f'== {place}')}")
        for number, command in enumerate(commands, 1):
            expected = status if number == len(commands) else 0
            complaint = f'echo {shlex.quote(place)}": exit status $doc_status, not {expected}" >&2; exit 1'
            lines.append(f"printf '$ %s' {shlex.quote(command)}")
            lines.append(f"{command}doc_status=$?; [ $doc_status = {expected} ] || {{ {complaint}; }}")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument(
        "--replace",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="in the commands, such as a long profile by a short one",
    )
    parser.add_argument("--print", action="store_true", help="print the script, and run nothing")
    options = parser.parse_args()
    try:
        blocks = blocks_of(options.page.read_text())
    except OSError as error:
        parser.error(f"cannot read {options.page}: {error.strerror}")
    if not blocks:
        parser.error(f"{options.page} has no sh block to run")
    for old, new in options.replace:
        if not any(old in block.text for block in blocks):
            parser.error(f"no command of {options.page} has {old!r}")
        blocks = [block._replace(text=block.text.replace(old, new)) for block in blocks]
    script = script_of(str(options.page), blocks)
    if options.print:
        print(script)
        return 0
    return subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    sys.exit(main())
