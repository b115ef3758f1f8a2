"""The worker's half: one prepared primitive, which is checked, timed and checked again."""

from contextlib import suppress
from functools import partial
from time import perf_counter

from layoutcts.cases.case import Case
from layoutcts.cases.outcomes import Outcome
from layoutcts.cases.registry import operation
from layoutcts.runner.boundary import call_backend
from layoutcts.runner.device.interface import GRANULE, DeviceSlot, rounded_up
from layoutcts.runner.device.mirror import MirroredBackend, MirroredPrimitive
from layoutcts.runner.endings import Result, as_status, judge_acceptance, judge_refusal
from layoutcts.runner.protocol import BackendError, Primitive
from layoutcts.runner.session import Session
from layoutcts.runner.staging import Answer, Staged, Unresolved

IDLE = "idle"  # a right refusal or an empty tensor: there is nothing to time
_COPIES = 5  # in each round


class Untimed(Exception):
    """A case that gets no time: `args` are its outcome, the reason, and whether the worker's memory is suspect."""


def _require_pass(result: Result) -> None:
    if failure := result.failure:
        raise Untimed(failure["outcome"], f"{failure['rule']}: {failure['message']}", "guard" in failure["regions"])
    if result.outcome is Outcome.UNSUPPORTED:
        raise Untimed(Outcome.UNSUPPORTED.total, result.note, False)
    if result.outcome is not Outcome.PASSED:
        raise Untimed(IDLE, "no value is computed", False)


class Trial:
    _answer: Answer
    _staged: list[Staged]
    _primitive: Primitive

    def __init__(self, session: Session) -> None:
        self._session = session

    def create(self, case: Case) -> str:
        """The kernel's name."""
        self._case, validity = case, operation(case.op).validity(case)
        try:
            self._primitive = self._session.create(case)
        except Exception as refusal:
            _require_pass(judge_refusal(case, validity, as_status(refusal)))
        if early := judge_acceptance(case, validity, self._primitive.kernel, skip_reference=False):
            _require_pass(early)
        return self._primitive.kernel

    def stage(self) -> None:
        self._answer, self._staged = self._session.stage(self._case, self._primitive)
        self._reads_output = any(map(self._answer.previous, self._answer.expected))
        self._reset()

    def _reset(self) -> None:
        # Buffers start on a page, whatever alignment each backend declares.
        self._buffers = self._session.place(self._case.with_setup(guard="start", misalign=0), self._staged)
        self._fresh = True

    def _execute(self) -> float:
        if self._reads_output and not self._fresh:
            self._reset()
        self._fresh = False
        try:
            return self._timed()
        except Exception as error:
            raise BackendError(str(as_status(error))) from error

    def _timed(self) -> float:
        backend = self._session.backend
        before, started = backend.seconds, perf_counter()
        call_backend(self._primitive.execute, self._buffers)
        wall = perf_counter() - started
        return backend.seconds - before or wall  # a backend in Python need not keep its own time

    def fastest(self, seconds: float) -> float:
        """The shortest of the executions that begin within `seconds`: one at least."""
        end = perf_counter() + seconds
        best = self._execute()
        while perf_counter() < end:
            best = min(best, self._execute())
        return best

    def verify(self) -> None:
        """Judge the last execution, and poison the outputs again for the next."""
        _require_pass(self._session.verify(self._case, self._primitive.kernel, self._answer, self._staged))
        self._reset()

    def close(self) -> None:
        if hasattr(self, "_primitive"):
            with suppress(Exception):  # `run` judges that; the times stand
                call_backend(self._primitive.close)


class DeviceTrial(Trial):
    """The buffers stay on the device between executions, and the device's own events time them."""

    _primitive: MirroredPrimitive

    def __init__(self, session: Session, backend: MirroredBackend) -> None:
        super().__init__(session)
        self._device, self._transfer = backend.device, backend.transfer
        self._copied: list[DeviceSlot] = []

    def _reset(self) -> None:
        self._drop_transfer()
        super()._reset()
        self._buffers = self._primitive.twins(self._buffers, "start", self._transfer)
        self._transfer.upload()

    def _drop_transfer(self) -> None:
        self._device.wait()
        self._transfer.clear()

    def _timed(self) -> float:
        return self._device.seconds_of(partial(call_backend, self._primitive.inner.execute, self._buffers))

    def copy_seconds(self, size: int) -> float:
        """Of the driver's own copy within the device."""
        self._copied = self._copied or [self._device.map(rounded_up(size, GRANULE)) for _ in range(2)]
        copy = partial(self._device.copy, self._copied[0].start, self._copied[1].start, size)
        return min(self._device.seconds_of(copy) for _ in range(_COPIES))

    def verify(self) -> None:
        self._transfer.download()
        super().verify()

    def close(self) -> None:
        self._drop_transfer()
        while self._copied:
            self._device.unmap(self._copied.pop())
        super().close()


_open: list[Trial] = []


def step(session: Session, name: str, *arguments: object) -> object:
    """Call a method of the open trial. The front raises an exception that is returned to it."""
    if name == "create":
        backend = session.backend
        _open[:] = [DeviceTrial(session, backend) if isinstance(backend, MirroredBackend) else Trial(session)]
    try:
        return getattr(_open[0], name)(*arguments)
    except Untimed as reason:
        return reason
    except (BackendError, Unresolved) as error:
        return Untimed(Outcome.FAILED.total, str(error), False)
