"""Workers, as the front sees them. This module imports little, so that a worker starts before the front has loaded."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import layoutcts
from layoutcts.errors import UsageError
from layoutcts.runner.deaths import CannotFork, death_text
from layoutcts.runner.messages import Interim, Retire
from layoutcts.runner.settings import Settings

if TYPE_CHECKING:
    from layoutcts.plan.families import Family
    from layoutcts.results.records import Record
    from layoutcts.runner.protocol import Capabilities

T = TypeVar("T")

_LOAD_SECONDS = 120
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # the oracle's own products
    # Without these, glibc maps and unmaps the memory of every larger array.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class Worker:
    """A backend in a process of its own. A crash or a hang is the outcome of its case, and the family goes on."""

    def __init__(self, settings: Settings) -> None:
        self._capabilities: Capabilities | None = None
        self._start(settings)

    def _start(self, settings: Settings) -> None:
        self.settings, self._closed = settings, False
        self._connection, theirs = Pipe()
        root = str(Path(layoutcts.__file__).parent.parent)
        start = f"import sys; sys.path.append({root!r}); from layoutcts.runner.supervisor import main; main()"
        environment = _ENVIRONMENT | ({} if settings.spin else {"OMP_WAIT_POLICY": "passive"}) | dict(os.environ)
        with theirs:
            # A session of its own keeps Ctrl-C for the front, and what a backend prints stays out of our output.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", start, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        self._connection.send((settings, [os.getcwd(), *sys.path]))

    @property
    def capabilities(self) -> Capabilities:
        """Waits for the backend to open, and raises UsageError if it does not."""
        if self._capabilities is None:
            if not select.select([self], [], [], max(self.settings.timeout, _LOAD_SECONDS))[0]:
                raise UsageError(f"the backend {self.settings.backend!r} hung as it loaded")
            try:
                self._capabilities = self.receive()
            except CannotFork:
                self.close()
                self._start(self.settings._replace(load_in_worker=True))
                return self.capabilities
        assert self._capabilities
        return self._capabilities

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, request: object) -> None:
        self.capabilities  # noqa: B018 (its message comes first)
        with suppress(ConnectionError):  # receive() names the cause
            self._connection.send(request)

    def receive(self, deadline: float | None = None) -> Any:
        """Raises TimeoutError at a deadline of `time.monotonic`, after which the worker is of no more use."""
        if deadline is not None and not self._connection.poll(max(0, deadline - time.monotonic())):
            raise TimeoutError
        try:
            reply = self._connection.recv()
        except (EOFError, OSError):
            cause = death_text(self._process.wait())
            when = "as it loaded" if self._capabilities is None else "with its supervisor"
            raise UsageError(f"the backend {self.settings.backend!r} crashed {when} ({cause})") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def run(self, family: Family, deadline: float | None = None) -> Record:
        self.send(family)
        while isinstance(reply := self.receive(deadline), Interim):
            pass
        record: Record = reply
        return record

    def renew(self) -> None:
        """What follows runs in a fresh process."""
        self.send(Retire())

    def build_sha256(self) -> str:
        return str(self.call(methodcaller("build_sha256")))

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """`function(session, *arguments)` in the worker. Raises WorkerDied after a crash; the next call works."""
        self.send((function, arguments))
        reply: T = self.receive()
        return reply

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_families(
    first: Worker, families: Iterable[Family], jobs: int
) -> Generator[tuple[Family, Record | Interim], None, None]:
    """Spread families over `first` and as many more workers as there is work for and the backend allows."""
    jobs = min(jobs, first.capabilities.max_jobs or jobs)
    idle, started = [first], 1
    busy: dict[Worker, Family] = {}
    waiting = iter(families)
    with ExitStack() as others:
        replies: list[tuple[Family, Record | Interim]] = []
        while True:
            # Workers get their next family before the front stores the last one.
            while (idle or started < jobs) and (family := next(waiting, None)):
                if not idle:
                    idle.append(others.enter_context(Worker(first.settings)))
                    started += 1
                worker = idle.pop()
                worker.send(family)
                busy[worker] = family
            yield from replies
            if not busy:
                return
            replies = []
            for worker in select.select(list(busy), [], [])[0]:
                reply = worker.receive()
                replies.append((busy[worker], reply))
                if not isinstance(reply, Interim):
                    del busy[worker]
                    idle.append(worker)
