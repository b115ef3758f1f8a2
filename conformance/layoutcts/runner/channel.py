"""Whole Python values over a socket between our own processes."""

import os
import pickle
from typing import Any


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def send(self, value: object) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        remaining = memoryview(len(data).to_bytes(8) + data)
        while remaining:
            remaining = remaining[os.write(self._descriptor, remaining) :]

    def receive(self) -> Any:
        """Raises EOFError when the other side is gone. Nothing is read ahead, so a forked process can take over."""
        return pickle.loads(self._read(int.from_bytes(self._read(8))))

    def _read(self, count: int) -> bytearray:
        data = bytearray()
        while len(data) < count:
            try:
                chunk = os.read(self._descriptor, min(count - len(data), 1 << 20))
            except ConnectionResetError:
                chunk = b""
            if not chunk:
                raise EOFError
            data += chunk
        return data

    def close(self) -> None:
        os.close(self._descriptor)
