"""A runner's process, and messages to and from it. Requests are queued, so that none waits for an earlier reply."""

import fcntl
import os
import select
import subprocess
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from zlib import adler32

from layoutcts.errors import UsageError
from layoutcts.runner.deaths import death_text
from layoutcts.runner.remote import wire
from layoutcts.runner.remote.wire import HEADER, EndCause, Lost, MessageKind, Reply, garbled

_PIPE_BYTES = 1 << 20
_READ_BYTES = 1 << 18
_MAX_BANNER_BYTES = 1 << 16
_MAX_REPLY_BYTES = 1 << 34
_EXIT_SECONDS = 1.0  # for a command that has closed its output


class Link:
    def __init__(self, command: list[str], patience: float) -> None:
        self.patience = patience  # seconds in which no byte moves, after which the runner counts as hung
        self.on_wait: Callable[[], None] = lambda: None
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        except OSError as error:
            raise UsageError(f"cannot start the remote backend's command {command[0]!r}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._pipes = self._process.stdin, self._process.stdout
        self._to, self._from = (pipe.fileno() for pipe in self._pipes)
        for descriptor in (self._to, self._from):
            os.set_blocking(descriptor, False)
            with suppress(OSError, AttributeError):  # a larger pipe only saves time
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._outgoing: deque[bytes | memoryview] = deque()
        self._incoming = bytearray()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in self._pipes:
            pipe.close()

    def expect_greeting(self) -> None:
        """Skips what a login, or a library's constructor, prints first."""
        try:
            while (start := self._incoming.find(wire.GREETING)) < 0 or (end := self._incoming.find(b"\n", start)) < 0:
                if len(self._incoming) > _MAX_BANNER_BYTES:
                    raise Lost(EndCause.LINK, "the command does not greet as a layoutcts runner")
                self._read_up_to(len(self._incoming) + 1)
        except Lost as loss:
            printed = self._incoming[:200].decode(errors="replace")
            raise Lost(loss.cause, f"{loss}; it printed {printed!r}" if printed else str(loss)) from None
        version = self._incoming[start + len(wire.GREETING) : end].decode(errors="replace")
        del self._incoming[: end + 1]
        if version.endswith("\r"):
            raise Lost(EndCause.LINK, "a terminal on the way alters the bytes; use `ssh -T` or `adb shell -T`")
        if version != str(wire.VERSION):
            raise Lost(
                EndCause.LINK,
                f"the runner speaks protocol {version[:20]!r}, and this layoutcts {wire.VERSION}; "
                "build the runner from the source in this package",
            )

    def send(self, kind: MessageKind, fields: bytes = b"", data: bytes | memoryview = b"") -> None:
        """`data` follows `fields`, and is not copied."""
        length = len(fields) + len(data)
        self._outgoing.append(wire.header(kind, adler32(data, adler32(fields)), length) + fields)
        if data:
            self._outgoing.append(data)

    def receive(self, expected: MessageKind) -> Reply:
        incoming = self._incoming
        self._read_up_to(HEADER.size)
        kind, checksum, length, header_checksum = HEADER.unpack_from(incoming)
        if header_checksum != adler32(incoming[: HEADER.size - 4]) or length > _MAX_REPLY_BYTES:
            raise garbled(f"{bytes(incoming[: HEADER.size])!r} is no header")
        self._read_up_to(HEADER.size + length)
        payload = incoming[HEADER.size : HEADER.size + length]
        del incoming[: HEADER.size + length]
        if checksum != adler32(payload):
            raise garbled("its checksum is wrong")
        if kind == MessageKind.ENDED:
            raise _ended(Reply(payload))
        if kind != expected:
            raise garbled(f"it is of kind {kind}, where {expected.name} was due")
        return Reply(payload)

    def _read_up_to(self, count: int) -> None:
        if len(self._incoming) >= count:
            return
        moved = time.monotonic()
        while len(self._incoming) < count:
            writers = [self._to] if self._outgoing else []
            readable, writable, _ = select.select([self._from], writers, [], min(self.patience / 16, 1))
            self.on_wait()
            if writable:
                self._write()
            if readable:
                chunk = os.read(self._from, _READ_BYTES)
                if not chunk:
                    raise self._closed()
                self._incoming += chunk
            if readable or writable:
                moved = time.monotonic()
            elif self.has_ended and not select.select([self._from], [], [], 0)[0]:
                raise self._closed()  # a child of the command holds the pipe open
            elif time.monotonic() - moved > self.patience:
                raise Lost(EndCause.TIMED_OUT, f"it was silent for {self.patience:g} s")

    def _write(self) -> None:
        outgoing = self._outgoing
        try:
            written = os.writev(self._to, list(islice(outgoing, 512)))
        except BlockingIOError:
            return
        except BrokenPipeError:  # replies that are still in the other pipe say how far the runner got
            outgoing.clear()
            return
        while outgoing and written >= len(outgoing[0]):
            written -= len(outgoing.popleft())
        if written:
            outgoing[0] = memoryview(outgoing[0])[written:]

    def _closed(self) -> Lost:
        deadline = time.monotonic() + _EXIT_SECONDS
        while (status := self._process.poll()) is None:
            if time.monotonic() > deadline:
                return Lost(EndCause.LINK, "the link to the runner broke")
            self.on_wait()
            time.sleep(0.002)
        return Lost(EndCause.LINK, f"the runner died: {death_text(status)}")


def _ended(reply: Reply) -> Lost:
    (cause,), text = reply.fields(wire.U32), reply.text()
    if not EndCause.SIGNALLED <= cause <= EndCause.CANNOT_LOAD:
        return garbled(f"the runner ends for the unknown cause {cause}")
    prefixes = {EndCause.SIGNALLED: "the runner died: ", EndCause.BAD_REQUEST: "a request reached the runner garbled: "}
    return Lost(EndCause(cause), prefixes.get(cause, "") + text)
