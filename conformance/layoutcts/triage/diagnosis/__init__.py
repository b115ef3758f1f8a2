"""What happened to a failing case, found by testing hypotheses against its bytes."""

import select
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from layoutcts.errors import UsageError
from layoutcts.results.records import Diagnosis, Failure
from layoutcts.runner.deaths import WorkerDied
from layoutcts.runner.settings import Settings
from layoutcts.runner.workers import Worker

if TYPE_CHECKING:
    from layoutcts.runner.session import Session

_MOST_SECONDS = 20.0  # for all of a run's diagnoses, in case the backend is slow or now hangs


def diagnoses(settings: Settings, failures: Iterable[Failure]) -> dict[str, Diagnosis]:
    """By case id, from running the cases again in a new worker. Whatever goes wrong here, the run's results stand."""
    # A write outside a buffer may spoil the worker for the cases after it.
    chosen = sorted((each for each in failures if each["mismatches"]), key=lambda each: "guard" in each["regions"])
    found: dict[str, Diagnosis] = {}
    if not chosen:
        return found
    try:
        with Worker(settings._replace(dump=None)) as worker:
            deadline = 0.0
            for failure in chosen:
                worker.send((diagnose_here, (failure,)))
                deadline = deadline or time.monotonic() + _MOST_SECONDS
                if not select.select([worker], [], [], max(0, deadline - time.monotonic()))[0]:
                    break
                if diagnosis := _reply(worker):
                    found[failure["id"]] = diagnosis
    except KeyboardInterrupt:
        pass
    except (UsageError, RuntimeError) as error:
        print(f"layoutcts: the diagnosis stopped early: {str(error).splitlines()[-1]!r}", file=sys.stderr)
    return found


def diagnose(worker: Worker, failure: Failure) -> Diagnosis | None:
    """Run the case again. None unless it leaves the same wrong bytes."""
    if not failure["mismatches"]:
        return None
    worker.send((diagnose_here, (failure,)))
    return _reply(worker)


def _reply(worker: Worker) -> Diagnosis | None:
    try:
        diagnosis: Diagnosis | None = worker.receive()
    except WorkerDied:
        return None
    return diagnosis


def diagnose_here(session: "Session", failure: Failure) -> Diagnosis | None:
    """As `diagnose`, in the process that holds the backend."""
    from layoutcts.triage.diagnosis.inquiry import inquire

    return inquire(session, failure)
