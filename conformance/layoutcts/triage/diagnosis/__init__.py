"""What happened to a failing case, found by testing hypotheses against its bytes."""

import select
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from layoutcts.errors import UsageError
from layoutcts.results.records import Diagnosis, Failure
from layoutcts.runner.deaths import WorkerDied
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker

if TYPE_CHECKING:
    from layoutcts.runner.session import Session

_MOST_SECONDS = 20.0  # for all of a run's diagnoses, in case the backend is slow or now hangs
_GUARD_DEATHS = ("the worker died: SIGSEGV", "the worker died: SIGBUS")  # macOS gives the second


def diagnoses(settings: Settings, failures: Iterable[Failure]) -> dict[str, Diagnosis]:
    """By case id, from running the cases again in a new worker. Whatever goes wrong here, the run's results stand."""
    # A write outside a buffer may spoil the worker for the cases after it.
    chosen = sorted(filter(_has_traces, failures), key=lambda each: "guard" in each["regions"])
    found: dict[str, Diagnosis] = {}
    if not chosen:
        return found
    try:
        with Worker(settings._replace(dump=None)) as worker:
            worker.capabilities  # noqa: B018 (the time starts once the backend is open)
            call = partial(_call_until, worker, time.monotonic() + _MOST_SECONDS)
            for failure in chosen:
                if diagnosis := _diagnosis(call, failure):
                    found[failure["id"]] = diagnosis
    except (KeyboardInterrupt, TimeoutError):
        pass
    except (UsageError, RuntimeError) as error:
        print(f"layoutcts: the diagnosis stopped early: {str(error).splitlines()[-1]!r}", file=sys.stderr)
    return found


def diagnose(worker: Worker, failure: Failure) -> Diagnosis | None:
    """Run the case again. None unless it leaves the same wrong bytes, or crashes on a guard page."""
    return _diagnosis(worker.call, failure) if _has_traces(failure) else None


def _has_traces(failure: Failure) -> bool:
    return bool(failure["mismatches"]) or failure["message"] in _GUARD_DEATHS


def _call_until(worker: Worker, deadline: float, function: Callable[..., Any], *arguments: object) -> Any:
    worker.send((function, arguments))
    if not select.select([worker], [], [], max(0, deadline - time.monotonic()))[0]:
        raise TimeoutError
    return worker.receive()


def _diagnosis(call: Callable[..., Any], failure: Failure) -> Diagnosis | None:
    if not failure["mismatches"]:
        from layoutcts.triage.diagnosis.overruns import overruns

        return overruns(call, failure)
    try:
        diagnosis: Diagnosis | None = call(diagnose_here, failure)
    except WorkerDied:
        return None
    return diagnosis


def diagnose_here(session: "Session", failure: Failure) -> Diagnosis | None:
    """As `diagnose`, in the process that holds the backend."""
    from layoutcts.triage.diagnosis.inquiry import inquire

    return inquire(session, failure)
