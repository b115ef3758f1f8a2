"""layoutcts generate"""

import argparse
import sys
from pathlib import Path

from layoutcts.cases.registry import operation_names
from layoutcts.cli.qualify import options as shared
from layoutcts.generator.made import made_module
from layoutcts.generator.rendering import render
from layoutcts.generator.tables import narrowed
from layoutcts.generator.writing import generate, stale_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        default=Path("generated"),
        metavar="DIR",
        help="where to write (default: generated)",
    )
    for flag, name, what in (
        ("--op", "op", "operations"),
        ("--tag", "tag", "tags"),
        ("--type", "dtype", "types"),
        ("--rank", "rank", "ranks"),
    ):
        add(flag, dest=name, action="append", default=[], metavar="A,B", help=f"just these {what}")
    add("--claim", action="append", metavar="FILE", help="add the claim's own tags, and the cases made for it")
    add("--sweeps-from", action="append", default=[], metavar="FILE", help="add your own sweeps, in Python or Jinja2")
    add("--check", action="store_true", help="write nothing, and exit 1 if the folder is out of date")


def main(options: argparse.Namespace) -> int:
    tags, dtypes, ranks, _ = shared.axes_filter(options)
    claim = shared.claim_from(options)
    tables = narrowed(tags, dtypes, ranks, claim.tags if claim else ())
    files = render(shared.ops_from(options), tables, options.sweeps_from)
    if claim:
        modules = (made_module(op, tables, claim.as_scope) for op in shared.ops_from(options) or operation_names())
        files |= {made.name: made.text for made in modules if made}
    if not options.check:
        print(*generate(options.folder, files), sep="\n")
        return 0
    stale = stale_files(options.folder, files)
    for name in stale:
        print(f"{options.folder / name} is stale; run `layoutcts generate {options.folder}`", file=sys.stderr)
    return 1 if stale else 0
