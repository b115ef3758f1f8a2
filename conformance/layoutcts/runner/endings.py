"""The ways in which a case ends, and which of them a refusal or an acceptance leads to."""

from typing import NamedTuple

from layoutcts.cases.case import Case
from layoutcts.cases.operation import Demand, Validity
from layoutcts.cases.outcomes import Outcome, Rule
from layoutcts.errors import DeviceFull
from layoutcts.results.records import Failure, failure_of
from layoutcts.runner.protocol import BackendError, InvalidArguments, Unsupported


class Result(NamedTuple):
    outcome: Outcome | None  # None when a case is left out for its reference kernel
    note: str  # the kernel that ran, or why none did
    failure: Failure | None = None
    allowances: frozenset[str] = frozenset()
    spoils_process: bool = False  # after a stray write or an unexpected error, the backend's state is unknown

    def with_output(self, printed: str) -> "Result":
        return self._replace(failure={**self.failure, "stderr": printed}) if self.failure and printed else self


def failed(case: Case, rule: Rule, kernel: str, message: str) -> Result:
    return Result(Outcome.FAILED, kernel, failure_of(case, Outcome.FAILED, rule, kernel, message))


def errored(case: Case, rule: Rule, kernel: str, message: str) -> Result:
    """The backend reported an error that no problem should cause."""
    return failed(case, rule, kernel, message)._replace(spoils_process=True)


def crashed(case: Case, kernel: str, message: str) -> Result:
    return Result(Outcome.CRASHED, kernel, failure_of(case, Outcome.CRASHED, Rule.NO_CRASH, kernel, message))


def timed_out(case: Case, kernel: str, seconds: float, remark: str = "") -> Result:
    message = f"no result within {seconds:g} s{remark}"
    return Result(Outcome.TIMED_OUT, kernel, failure_of(case, Outcome.TIMED_OUT, Rule.FINISHES, kernel, message))


def judge_refusal(case: Case, validity: Validity, refusal: Exception) -> Result:
    if not isinstance(refusal, Unsupported | InvalidArguments):
        rule = Rule.VALID_NOT_INVALID if validity.demand is Demand.COMPUTE else Rule.INVALID_REFUSED
        return errored(case, rule, "", f"creation failed: {refusal}")
    unsupported = isinstance(refusal, Unsupported)
    if validity.demand is Demand.COMPUTE and not unsupported:
        return failed(case, Rule.VALID_NOT_INVALID, "", f"a valid problem was called invalid: {refusal}")
    if unsupported and validity.demand in (Demand.COMPUTE, Demand.REFUSE):
        return Result(Outcome.UNSUPPORTED, str(refusal))
    return Result(Outcome.PASSED_IDLE, "refused")


def judge_acceptance(case: Case, validity: Validity, kernel: str, skip_reference: bool) -> Result | None:
    """The result of a case that was accepted but is not to be executed."""
    if validity.must_refuse:
        return failed(case, Rule.INVALID_REFUSED, kernel, f"the problem was accepted, although {validity.reason}")
    return Result(None, kernel) if skip_reference and kernel.startswith("ref") else None


def as_status(error: Exception) -> Exception:
    """Whatever else a backend in Python raises is that case's failure, not the run's."""
    if isinstance(error, Unsupported | InvalidArguments | BackendError):
        return error
    if isinstance(error, DeviceFull):
        raise error
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return BackendError(f"{type(error).__name__}: {error} (at {place.filename}:{place.lineno})")
