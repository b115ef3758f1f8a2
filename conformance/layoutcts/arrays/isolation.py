"""The forked process that keeps a crash or a hang away from the user's own."""

import faulthandler
import os
import resource
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

import numpy as np

from layoutcts.arrays.caller import Conditions
from layoutcts.arrays.examiner import Examiner
from layoutcts.arrays.subjects import Subject
from layoutcts.errors import UsageError
from layoutcts.runner.deaths import death_text

T = TypeVar("T")

_KEPT_OUTPUT_BYTES = 300


class ExaminerDied(Exception):
    def __init__(self, status: int, printed: str) -> None:
        self.hung = status == -signal.SIGALRM
        what = "it hangs" if self.hung else f"it crashes the process ({death_text(status)})"
        super().__init__(f"{what}, after printing: {printed}" if printed else what)


class ForkedExaminer:
    """An examiner in a fork of this process, so it has the function just as it is here. Each death starts another."""

    def __init__(self, subject: Subject, conditions: Conditions) -> None:
        self._subject, self._conditions = subject, conditions
        self._pid = 0

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """`function(examiner, *arguments)`."""
        if not self._pid:
            self._start()
        printed_before = os.fstat(self._output.fileno()).st_size
        try:
            self._channel.send((function, arguments))
            reply: T | Exception = self._channel.recv()
        except (EOFError, ConnectionError):
            self._output.seek(max(printed_before, os.fstat(self._output.fileno()).st_size - _KEPT_OUTPUT_BYTES))
            printed = " ".join(self._output.read().decode(errors="replace").split())
            raise ExaminerDied(self.close(), printed) from None
        return unwrapped(reply)

    def _start(self) -> None:
        ours, theirs = Pipe()
        self._channel, self._output = ours, tempfile.TemporaryFile()  # noqa: SIM115 (closed with the worker)
        with warnings.catch_warnings(action="ignore"):  # of a fork beside threads
            self._pid = os.fork()
        if self._pid:
            theirs.close()
            return
        try:
            ours.close()
            _become_worker(self._output.fileno())
            # OpenMP's pool belongs to the thread that made it, and did not survive the fork. A new thread gets its own.
            server = threading.Thread(target=self._serve, args=[theirs])
            server.start()
            server.join()
        finally:
            os._exit(1)

    def _serve(self, channel: Connection) -> None:
        np.seterr(all="ignore")
        examiner = None
        with suppress(EOFError):
            while True:
                function, arguments = channel.recv()
                try:
                    examiner = examiner or Examiner(self._subject, self._conditions)
                    channel.send(function(examiner, *arguments))
                except Exception as error:
                    channel.send(sendable(error))

    def close(self) -> int:
        """Ends the worker, if there is one, and gives its return code."""
        if not self._pid:
            return 0
        os.kill(self._pid, signal.SIGKILL)
        status, self._pid = os.waitpid(self._pid, 0)[1], 0
        self._channel.close()
        self._output.close()
        return os.waitstatus_to_exitcode(status)


def _become_worker(output: int) -> None:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    warnings.simplefilter("ignore")
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdout = sys.stderr = open(output, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115


def sendable(error: Exception) -> Exception:
    return error if isinstance(error, UsageError) else RuntimeError(f"in a worker:\n{traceback.format_exc()}")


def unwrapped(reply: T | Exception) -> T:
    if isinstance(reply, Exception):
        raise reply
    return reply
