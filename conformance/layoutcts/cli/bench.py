"""layoutcts bench"""

import argparse
import json
import os
import signal
from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from layoutcts import __version__
from layoutcts.cli.qualify import options as shared
from layoutcts.errors import UsageError

if TYPE_CHECKING:
    from layoutcts.cases.case import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("backends").add_argument
    shared.add_backend_options(add)
    add(
        "--against",
        type=shared.filled,
        metavar="SPEC",
        help="the backend to compare with; without one, just a plain copy",
    )
    add(
        "--against-isa",
        type=shared.filled,
        metavar="ISA",
        help="the other backend's instruction set (default: as --isa)",
    )
    add(
        "--also",
        action="append",
        default=[],
        type=shared.filled,
        metavar="SPEC",
        help="a further backend to time beside those two, on its best instruction set",
    )
    add("--threads", type=shared.positive, default=1, metavar="N", help="for all backends (default: 1)")
    add = parser.add_argument_group("selection").add_argument
    add(
        "--set",
        choices=("usual", "drawn", "transpositions"),
        help="only the usual shapes, only the drawn combinations, or instead HPTT's 57 transpositions of 200 MB",
    )
    add("--every", type=shared.positive, default=1, metavar="N", help="only every Nth case, from the first")
    add("--seed", type=int, default=0, metavar="N", help="of the 200 drawn combinations (default: 0)")
    add("--op", action="append", default=[], help="only this operation")
    add("--case", action="append", default=[], metavar="ID", help="this case, not the default set")
    add("--from", action="append", default=[], dest="files", metavar="FILE", help="the cases in a file, likewise")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print every case and figure as JSON")
    add("--show", type=shared.positive, default=10, metavar="N", help="lines in each list of cases (default: 10)")


def _selected(options: argparse.Namespace) -> "tuple[list[Case], Counter[str]]":
    """The cases, and the reasons for lines of a file that are none."""
    from layoutcts.bench.sets import cases_in
    from layoutcts.plan.families import ListedFamily
    from layoutcts.plan.selection import Selection, families

    ops, threads = shared.ops_from(options), shared.threads_from(options)
    selection = Selection(ops=ops, cases=tuple(options.case), files=tuple(options.files), threads=threads)
    if selection.is_listed:
        if options.set:
            raise UsageError("--set does not go with --case or --from")
        listed = [family for family in families(selection) if isinstance(family, ListedFamily)]
        reasons = Counter(skipped.reason for family in listed for skipped in family.skipped)
        return [case for family in listed for case in family.cases()], reasons
    names = [options.set] if options.set else ["usual", "drawn"]
    cases = (case for name in names for case in cases_in(name, options.seed))
    return [case.with_setup(threads=threads) for case in cases if not ops or case.op in ops], Counter()


def _measure(options: argparse.Namespace) -> dict[str, Any]:
    from layoutcts.bench import figures
    from layoutcts.bench.sides import Side, time_case
    from layoutcts.cases.registry import operation
    from layoutcts.cli.qualify.manifest import host_of
    from layoutcts.report.progress import progress
    from layoutcts.runner.settings import Settings
    from layoutcts.runner.workers import Worker

    load = os.getloadavg()[0]
    cases, not_run = _selected(options)
    cases = cases[:: options.every]
    backends = [(options.backend, options.isa)]
    if options.against or options.against_isa:
        backends.append((options.against or options.backend, options.against_isa or options.isa))
    elif options.also:
        raise UsageError("--also names a third backend; name the second with --against")
    backends += [(spec, None) for spec in options.also]
    if remote := [spec for spec, _ in backends if spec.startswith("remote:")]:
        raise UsageError(f"backend {remote[0]!r}: a remote backend cannot be timed; run bench on the target itself")
    if options.threads > 1:
        # Woken together, two spinning threads may land on one core, where each call then takes a time slice.
        os.environ.setdefault("OMP_PROC_BIND", "spread")
    rows, totals = [], Counter[str]()
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(Settings(*backend, spin=True))) for backend in backends]
        described = [{key: getattr(w.capabilities, key) for key in ("name", "version", "isa")} for w in workers]
        sides = [Side(worker, options.case_timeout) for worker in workers]
        advance = stack.enter_context(progress(len(cases)))
        for case in cases:
            timings, copy = time_case(case, sides, with_copy=operation(case.op).is_bound_by_memory)
            rows.append(figures.row_of(case, timings, copy))
            totals[timings[0].outcome] += 1
            advance(1, totals)
    return {
        "suite_version": __version__,
        "host": host_of() | {"load_before": load},
        "backend": described[0],
        "against": described[1] if described[1:] else None,
        "also": [
            backend | {"copy_share": figures.copy_share(rows, [row["also"][index]["rounds"] for row in rows])}
            for index, backend in enumerate(described[2:])
        ],
        "threads": options.threads,
        "seed": options.seed,
        "comparisons": figures.comparisons(rows),
        "copy_share": figures.copy_share(rows, [row["rounds"] for row in rows]),
        "against_copy_share": figures.copy_share(rows, [row.get("against_rounds", []) for row in rows]),
        "not_run": dict(not_run),
        "cases": rows,
    }


def main(options: argparse.Namespace) -> int:
    from layoutcts.report.speed import WRONG, speed_text

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = _measure(options)
    print(json.dumps(result, indent=1) if options.json else speed_text(result, options.show))
    if any(row["outcome"] in WRONG for row in result["cases"]):
        return 1
    return 0 if any(row["seconds"] for row in result["cases"]) and not result["not_run"] else 3
