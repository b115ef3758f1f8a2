"""What happened to a failing case, found by testing hypotheses against its bytes."""

from typing import TYPE_CHECKING, NamedTuple

from layoutcts.cases.case import Case

if TYPE_CHECKING:
    from layoutcts.runner.session import Evidence, Session
    from layoutcts.runner.workers import Worker


class Diagnosis(NamedTuple):
    hypotheses: tuple[str, ...]  # the names of those that give the very bytes; several, if the bytes cannot tell
    text: str  # empty when there are none
    map: list[str]  # the buffers, with the wrong places marked


def diagnose(worker: "Worker", case: Case) -> Diagnosis | None:
    """Run the case again. None if it leaves no wrong bytes this time, or crashes."""
    from layoutcts.runner.supervisor import WorkerDied

    try:
        return worker.call(diagnose_here, case)
    except WorkerDied:
        return None


def diagnose_here(session: "Session", case: Case) -> Diagnosis | None:
    """As `diagnose`, in the process that holds the backend."""
    from layoutcts.triage.diagnosis.inquiry import explained

    seen: list[Evidence] = []
    listener, session.on_evidence = session.on_evidence, seen.append
    try:
        failure = session.run(case).failure
    finally:
        session.on_evidence = listener
    if not failure or not failure["mismatches"] or not seen:
        return None
    return explained(session, seen[-1])
