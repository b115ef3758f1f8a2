"""How a process's end is told."""

import signal

DEVICE_FAULT = 86  # the exit status of a process that has lost its device
OUT_OF_MEMORY = "the memory ran out; use smaller dims or fewer --jobs, and see whether the backend leaks"


def death_text(status: int) -> str:
    """From a return code as `subprocess` gives it."""
    if status == DEVICE_FAULT:
        return "a fault on the device"
    if status >= 0:
        return f"exit status {status}"
    return next((each.name for each in signal.Signals if each == -status), f"signal {-status}")


class WorkerDied(Exception):
    """The worker crashed or hung in a call that is no case."""


class CannotFork(Exception):
    """Loading the backend started threads, so each worker must load it for itself."""
