"""What a worker does: open the backend, then run the families that it is sent."""

import mmap
import pickle
import resource
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from layoutcts.backends import Opener
from layoutcts.cases.outcomes import Outcome
from layoutcts.errors import UsageError
from layoutcts.oracle.reference import oracle_of
from layoutcts.plan.families import Family
from layoutcts.runner.deaths import OUT_OF_MEMORY
from layoutcts.runner.family_run import FamilyRun
from layoutcts.runner.logbook import Logbook, Phase
from layoutcts.runner.messages import Interim, Retire
from layoutcts.runner.opening import open_session
from layoutcts.runner.output import HeldOutput
from layoutcts.runner.session import Session
from layoutcts.runner.settings import Settings

_MOST_GROWTH = 1 << 20  # of the peak memory, in Linux's unit of KiB; beyond it, a leak would endanger the host
_REQUEST_BYTES = 16 << 20

_inherited: list[FamilyRun] = []  # spares each new worker the building of its family's cases


def prepare_for_workers(book: Logbook) -> None:
    """In the supervisor, before a fork."""
    run = _unfinished(book)
    if run and book.done < len(run.cases):
        oracle_of(run.cases[book.done].op)  # imported here, every later worker has it


def _unfinished(book: Logbook) -> FamilyRun | None:
    family = next((value for _, value in book.entries()), None)
    if family is None:
        return None
    if not _inherited or _inherited[0].family != family:
        _inherited[:] = [FamilyRun(book, family, family.cases())]
    return _inherited[0]


def serve(opener: Opener, settings: Settings, connection: Connection, book: Logbook, output: HeldOutput) -> None:
    """Each request gets one reply: a value, or an exception to raise. Returns when the worker is to end."""
    with suppress(EOFError, ConnectionError):
        try:
            book.phase = Phase.OPENING
            output.capture()
            try:
                session = open_session(opener, settings)
            finally:
                output.pass_on()
            _Server(session, connection, book, output).serve()
            book.phase = Phase.RETIRING
        except UsageError as error:
            connection.send(error)
        except MemoryError:
            connection.send(UsageError(OUT_OF_MEMORY))
        except Exception:
            connection.send(RuntimeError(f"a fault in layoutcts itself, in a worker:\n{traceback.format_exc()}"))


class _Server:
    def __init__(self, session: Session, connection: Connection, book: Logbook, output: HeldOutput) -> None:
        self._session, self._connection, self._book, self._output = session, connection, book, output
        self._cases_run = 0  # in this process
        self._memory_limit = _peak_memory() + _MOST_GROWTH

    def serve(self) -> None:
        """Returns to have the worker replaced."""
        if self._book.count_worker() == 1:
            self._connection.send(self._session.capabilities)
        unfinished = self._taken_over()
        fit = self._finish(lambda: unfinished) if unfinished else True
        while fit:
            self._book.phase = Phase.IDLE
            request = self._connection.recv()
            if isinstance(request, Retire):
                return
            fit = self._answer(request)

    def _answer(self, request: Family | tuple[Callable[..., object], tuple[object, ...]]) -> bool:
        if isinstance(request, Family):
            return self._finish(lambda: FamilyRun.begin(self._book, request))
        self._book.phase = Phase.IN_CALL
        function, arguments = request
        try:
            reply = function(self._session, *arguments)
        except UsageError as error:
            reply = error
        self._output.pass_on()
        self._connection.send(reply)
        return True

    def _taken_over(self) -> FamilyRun | None:
        run = _unfinished(self._book)
        if run:
            kind, value = self._book.reopen()[-1]
            if kind == "death":
                status, printed = value
                run.blame(status, printed, self._session.settings.timeout)
                if status is None:
                    self._connection.send(Interim(run.record()))
        return run

    def _finish(self, family_run: Callable[[], FamilyRun]) -> bool:
        """Run the rest of a family, and send its record. Returns whether this process is fit for more."""
        try:
            run = family_run()
            if not self._run_cases(run):
                return False
            reply = pickle.dumps(run.record())
        except UsageError:
            raise
        except Exception as error:
            if not self._cases_run or self._book.is_empty:
                raise
            # The backend may have used up the memory or damaged it. A fault of our own comes again in the next worker.
            with suppress(MemoryError):
                cause = f"{type(error).__name__} after {self._cases_run} cases"
                print(f"layoutcts: a worker is replaced ({cause}); the backend may leak memory", file=sys.stderr)
            return False
        self._output.pass_on()
        self._book.clear()
        self._connection.send_bytes(reply)
        return _peak_memory() < self._memory_limit and _has_room_for_a_request()

    def _run_cases(self, run: FamilyRun) -> bool:
        is_local = self._session.is_local
        for result in run.results(self._session, self._output):
            self._cases_run += 1
            if result.outcome is Outcome.TIMED_OUT:
                self._connection.send(Interim(run.record()))
            if is_local:
                if result.spoils_process:
                    return False
                self._output.pass_on()
        return True


def _has_room_for_a_request() -> bool:
    """One that is lost half-way cannot be left to the next worker."""
    try:
        mmap.mmap(-1, _REQUEST_BYTES).close()
    except OSError:
        return False
    return True


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
