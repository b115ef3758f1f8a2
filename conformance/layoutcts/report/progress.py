"""Progress: a bar with the time left on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from layoutcts.report.totals import totals_text

Advance = Callable[[int, dict[str, int]], None]  # cases just finished, and the totals so far

_LOG_EVERY_SECONDS = 15
_WORTH_A_BAR = 100


@contextmanager
def progress(total: int) -> Iterator[Advance]:
    if total < _WORTH_A_BAR or not sys.stderr.isatty():
        yield _log_lines(total)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left  {task.description}")
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=3, speed_estimate_period=120
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda count, totals: bar.update(task, advance=count, description=totals_text(totals))


def _log_lines(total: int) -> Advance:
    started = printed = time.monotonic()
    done = 0

    def advance(count: int, totals: dict[str, int]) -> None:
        nonlocal done, printed
        done, now = done + count, time.monotonic()
        if now - printed >= _LOG_EVERY_SECONDS and 0 < done < total:
            printed, left = now, (now - started) * (total - done) / done
            print(f"{done / total:4.0%}  {totals_text(totals)}; about {left:.0f} s left", file=sys.stderr, flush=True)

    return advance
