"""Real oneDNN 3.x, through its C API: no headers and no compiler."""

from functools import partial

from layoutcts.backends import Opener
from layoutcts.backends.onednn.backend import OneDnnBackend
from layoutcts.backends.onednn.library import open_library


def load(argument: str) -> Opener:
    return partial(OneDnnBackend, *open_library(argument))
