"""The fresh process behind each worker: it forks workers, watches them, and replaces those that end.

Where it safely can, it loads the backend once before it forks. A worker is then ready in milliseconds, where a new
interpreter would take a fifth of a second for every crash.
"""

import gc
import os
import resource
import select
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from layoutcts import backends
from layoutcts.errors import UsageError
from layoutcts.runner.boundary import die_with_parent
from layoutcts.runner.deaths import OUT_OF_MEMORY, CannotFork, WorkerDied, death_text
from layoutcts.runner.logbook import Logbook, Phase
from layoutcts.runner.output import HeldOutput
from layoutcts.runner.settings import Settings

_POLL_SECONDS = 0.05
_LEAST_SECONDS_OUTSIDE_CASES = 300


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(EOFError, ConnectionError):
        settings, paths = connection.recv()
        sys.path += [path for path in paths if path not in sys.path]
        try:
            _Supervisor(settings, connection).run()
        except (UsageError, CannotFork) as error:
            connection.send(error)


class _Supervisor:
    def __init__(self, settings: Settings, connection: Connection) -> None:
        self._settings, self._connection, self._front = settings, connection, os.getppid()
        self._book, self._output = Logbook(), HeldOutput()
        self._opener = None if settings.load_in_worker else backends.load(settings.backend)
        if self._opener and _has_threads_that_a_fork_loses():
            raise CannotFork

    def run(self) -> None:
        book = self._book
        while True:
            if self._opener:
                from layoutcts.runner.serving import prepare_for_workers

                prepare_for_workers(book)
            status = self._run_worker()
            what = "hung" if status is None else f"crashed ({death_text(status)})"
            if book.is_in_oracle and status is None:
                raise UsageError("the expected result of a case took too long to work out; raise --case-timeout")
            if book.is_in_oracle and status == -signal.SIGKILL:
                raise UsageError(OUT_OF_MEMORY)
            if book.phase == Phase.IN_CASE:
                book.append("death", (status, self._output.take()))
            elif book.phase == Phase.IN_CALL:
                self._output.take()  # the caller provoked the crash, as a diagnosis does many times over
                self._connection.send(WorkerDied(f"the backend {what}"))
            else:
                self._output.pass_on()
                if book.phase != Phase.RETIRING:
                    when = {Phase.LOADING: "as it loaded", Phase.OPENING: "as it opened"}.get(book.phase)
                    raise UsageError(f"the backend {self._settings.backend!r} {what} {when or 'between cases'}")

    def _run_worker(self) -> int | None:
        """The worker's return code, or None after killing it for making no progress."""
        self._book.phase = Phase.LOADING
        alive, held = os.pipe()
        gc.freeze()
        worker = os.fork()
        if worker == 0:
            try:
                self._be_worker()
            finally:
                os._exit(1)
        os.close(held)
        status = self._wait(worker, alive)
        os.close(alive)
        return status

    def _be_worker(self) -> None:
        # Cases make no cycles, and collections of the young generation cost a tenth of the harness's time.
        gc.set_threshold(200_000, 50, 100)
        die_with_parent()
        try:
            opener = self._opener or backends.load(self._settings.backend)
        except UsageError as error:
            self._connection.send(error)
            return
        from layoutcts.runner.serving import serve

        serve(opener, self._settings, self._connection, self._book, self._output)

    def _wait(self, worker: int, alive: int) -> int | None:
        book, timeout = self._book, self._settings.timeout
        ticks, since = book.ticks, time.monotonic()
        while not select.select([alive], [], [], _POLL_SECONDS)[0]:
            if os.getppid() != self._front:
                os.killpg(0, signal.SIGKILL)
            ended, status = os.waitpid(worker, os.WNOHANG)  # a child of the worker may hold the pipe open
            if ended:
                return os.waitstatus_to_exitcode(status)
            self._output.pass_on_if_large()
            is_backends_turn = book.phase == Phase.IN_CASE and not book.is_in_oracle
            limit = timeout if is_backends_turn else max(timeout, _LEAST_SECONDS_OUTSIDE_CASES)
            if book.ticks != ticks or book.phase == Phase.IDLE:
                ticks, since = book.ticks, time.monotonic()
            elif time.monotonic() - since > limit:
                os.kill(worker, signal.SIGKILL)
                os.waitpid(worker, 0)
                return None
        return os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])


def _has_threads_that_a_fork_loses() -> bool:
    """Counted after a trial fork, since some libraries, such as OpenBLAS, end their threads before each one."""
    child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) > 1
