"""Sends a check to a new interpreter, for a function whose library does not survive a fork."""

import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import cloudpickle

from layoutcts.arrays.caller import error_text
from layoutcts.arrays.isolation import sendable, unwrapped
from layoutcts.errors import UsageError
from layoutcts.runner.deaths import death_text

T = TypeVar("T")


def _triton_kernel(function: Any, file: str, options: dict[str, Any]) -> Any:
    # Triton reads the source, and cloudpickle drops the name of its file.
    function.__code__ = function.__code__.replace(co_filename=file)
    return import_module("triton").jit(function, **options)


class _FunctionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A Triton kernel holds locks and compiled code, so it goes as its Python function, to be wrapped again."""

    @classmethod
    def dumps(cls, function: Callable[..., Any]) -> bytes:
        cls(file := io.BytesIO()).dump(function)
        return file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        triton = sys.modules.get("triton")
        if triton and isinstance(value, triton.JITFunction):
            options = {name: getattr(value, name) for name in ("do_not_specialize", "debug", "noinline")}
            return _triton_kernel, (value.fn, value.fn.__code__.co_filename, options)
        return super().reducer_override(value)


class Parcel:
    """A function for another interpreter. It is unpacked at its first call, since that may open a device."""

    def __init__(self, function: Callable[..., Any]) -> None:
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        # pytest may load a test module from a place where no import finds it.
        is_lost = module is not None and not PathFinder.find_spec(module.__name__.partition(".")[0])
        if is_lost and getattr(module, "__file__", None):
            cloudpickle.register_pickle_by_value(module)
        try:
            self._pickled = _FunctionPickler.dumps(function)
        except Exception as error:
            raise UsageError(f"cannot send the function to a new interpreter: {error_text(error)}") from None
        finally:
            with suppress(ValueError):
                cloudpickle.unregister_pickle_by_value(module)

    @cached_property
    def _function(self) -> Any:
        return pickle.loads(self._pickled)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)


def in_new_interpreter(work: Callable[[], T]) -> T:
    ours, theirs = Pipe()
    start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _work; _work({theirs.fileno()})"
    with theirs:
        process = subprocess.Popen([sys.executable, "-c", start], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    with ours, process:
        try:
            ours.send(cloudpickle.dumps(work))
            reply: T | Exception = ours.recv()
        except (EOFError, ConnectionError):
            raise UsageError(f"the new interpreter ended early ({death_text(process.wait())})") from None
        finally:
            process.kill()
    return unwrapped(reply)


def _work(descriptor: int) -> None:
    channel = Connection(descriptor)
    try:
        channel.send(pickle.loads(channel.recv())())
    except Exception as error:
        channel.send(sendable(error))
