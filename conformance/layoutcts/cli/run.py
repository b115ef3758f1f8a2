"""layoutcts run"""

import argparse
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from layoutcts.cli.qualify import options as shared
from layoutcts.runner.messages import Interim

if TYPE_CHECKING:
    from layoutcts.cli.qualify.collector import Collector
    from layoutcts.plan.families import Family
    from layoutcts.results.records import Record
    from layoutcts.runner.in_process import InProcess
    from layoutcts.runner.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The exit status is 0 if nothing failed, 1 if a case failed, 2 for a mistake in the command or a file, "
        "and 3 if cases were left out or none computed anything."
    )
    shared.add_backend_options(parser.add_argument_group("backend").add_argument)
    selecting = parser.add_argument_group("selection").add_argument
    shared.add_selection_options(selecting)
    shared.add_suite_option(selecting)
    add = parser.add_argument_group("running").add_argument
    shared.add_run_options(add)
    add("--resume", action="store_true", help="go on with the stopped run in --out")
    add("--jobs", type=shared.positive, metavar="N", help="worker processes (default: one a core)")
    add("-x", dest="stop_at_failure", action="store_true", help="stop soon after the first failure")
    add("--in-process", action="store_true", help="use no worker, so that gdb or a sanitizer sees the backend")


def main(options: argparse.Namespace) -> int:
    if options.in_process:
        from layoutcts.runner.in_process import watched

        return watched(lambda: _run(options))
    return _run(options)


def _in_process(settings: "Settings") -> "InProcess":
    from layoutcts.runner.in_process import InProcess

    return InProcess(settings)


def _run(options: argparse.Namespace) -> int:
    from layoutcts.runner.workers import Worker, default_jobs, run_families

    started = time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = shared.settings_from(options)
    with ExitStack() as stack:
        # The backend loads while the options and the suite are read.
        runner = _in_process(settings) if options.in_process else stack.enter_context(Worker(settings))
        from layoutcts.cli.qualify.closing import closing_text
        from layoutcts.cli.qualify.collector import Collector, diagnoser
        from layoutcts.cli.qualify.manifest import manifest_of
        from layoutcts.plan.listed import point_out_invalid
        from layoutcts.plan.selection import families, is_spare_shard
        from layoutcts.report.terminal import printable

        selection, policy = shared.selection_from(options), shared.policy_from(options)
        if not selection.is_listed:
            name = runner.capabilities.name  # so that a backend that will not load is refused before the wait
            if selection.scope.selectors and sys.stderr.isatty():
                print(printable(f"Finding cases for the claim of {name}: a few seconds a line"), file=sys.stderr)
        destination, planned = shared.destination_from(options), list(families(selection))
        point_out_invalid(planned)
        manifest = manifest_of(selection, settings, runner, stored=destination.folder is not None, planned=planned)
        collector = stack.enter_context(Collector(manifest, policy, destination, started))
        remaining = [family for family in planned if family.name not in collector.finished]
        if isinstance(runner, Worker):
            records = run_families(runner, remaining, options.jobs or default_jobs())
        else:
            records = ((family, runner.run(family)) for family in remaining)
        try:
            interrupted = _collect(
                records, collector, sum(family.size for family in remaining), options.stop_at_failure
            )
        finally:
            records.close()
        if isinstance(runner, Worker):
            runner.close()
        # A diagnosis runs cases again in a worker, which neither Ctrl-C nor --in-process leaves room for.
        diagnose = None if interrupted or options.in_process else diagnoser(settings)
        summary = collector.finish(planned, interrupted, diagnose, lambda: is_spare_shard(selection))
        print(closing_text(collector, summary))
    return int(summary["exit_status"])


def _collect(
    records: "Iterable[tuple[Family, Record | Interim]]", collector: "Collector", total: int, stop_at_failure: bool
) -> bool:
    """Whether the run was interrupted."""
    from layoutcts.report.progress import progress
    from layoutcts.results.records import STOPPED_NOTE

    interrupted = False
    unfinished: dict[str, Record] = {}  # families with a time-out, which a stop must not lose
    try:
        with progress(total) as advance:
            for family, reply in records:
                if isinstance(reply, Interim):
                    unfinished[family.name] = reply.record
                    if stop_at_failure and collector.would_fail(reply.record):
                        break
                    continue
                with _uninterrupted():
                    unfinished.pop(family.name, None)
                    collector.add(reply)
                advance(family.size, collector.tally.totals)
                if stop_at_failure and collector.tally.failing:
                    break
    except KeyboardInterrupt:
        interrupted = True
    with _uninterrupted():
        for record in sorted(unfinished.values(), key=lambda record: STOPPED_NOTE in record.notes):
            collector.add(record)
    return interrupted


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A record is stored and counted, or neither."""
    stopping = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, stopping)
