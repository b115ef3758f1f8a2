"""--in-process: no worker, so that gdb or a sanitizer sees the backend. A crash ends the run."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from pathlib import Path
from typing import TYPE_CHECKING

from layoutcts import backends
from layoutcts.errors import UsageError
from layoutcts.runner.boundary import die_with_parent, libc
from layoutcts.runner.deaths import OUT_OF_MEMORY, death_text
from layoutcts.runner.logbook import Logbook
from layoutcts.runner.settings import Settings

if TYPE_CHECKING:
    from layoutcts.plan.families import Family
    from layoutcts.results.records import Record


class InProcess:
    def __init__(self, settings: Settings) -> None:
        opener = backends.load(settings.backend)  # before NumPy, which the runner imports
        from layoutcts.runner.opening import open_session

        self._session, self._book = open_session(opener, settings), Logbook()
        self.capabilities = self._session.capabilities

    def build_sha256(self) -> str:
        return self._session.build_sha256()

    def run(self, family: "Family") -> "Record":
        from layoutcts.runner.family_run import FamilyRun

        try:
            run = FamilyRun.begin(self._book, family)
            for _ in run.results(self._session):
                pass
            return run.record()
        except MemoryError:
            raise UsageError(OUT_OF_MEMORY) from None


def watched(run: Callable[[], int]) -> int:
    """The exit status of `run`, which is never 0 if a backend ends the process first.

    Nothing in a process can catch `_exit(0)`, so `run` gets a child. Under a debugger it does not, since gdb would
    stay with the parent.
    """
    if _is_debugged():
        return run()
    reader, writer = Pipe(duplex=False)
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            writer.send(_outcome_in_child(run))
            status = 0
        except Exception:
            traceback.print_exc()
        finally:
            libc.exit(status)  # C's own exit, in which sanitizers and coverage tools report
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os.kill(child, signal.SIGTERM))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    outcome: int | BaseException | None = reader.recv() if reader.poll() else None
    if isinstance(outcome, BaseException):
        raise outcome
    if outcome is None or status:
        print(f"layoutcts: the backend ended the process ({death_text(status)})", file=sys.stderr)
        return 1
    return outcome


def _outcome_in_child(run: Callable[[], int]) -> int | BaseException:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on
    try:
        status = run()
        sys.stdout.flush()
    except (UsageError, OSError, KeyboardInterrupt) as error:
        return error
    return status


def _is_debugged() -> bool:
    return sys.platform == "linux" and b"\nTracerPid:\t0\n" not in Path("/proc/self/status").read_bytes()
