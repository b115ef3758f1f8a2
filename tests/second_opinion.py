"""oneDNN's own reference kernels, as `python:second_opinion:Reference`: where they pass, an alarm was not ours."""

import os

from layoutcts.adapters.onednn.backend import OneDnnBackend
from layoutcts.adapters.onednn.library import SUCCESS, open_library

_LIBRARY = open_library(os.environ["DNNLROOT"])


class _KeepingDescriptors:
    """The search for a later kernel reads a backward pass's hint again, after the adapter has let go of it."""

    def __init__(self, library):
        self._library = library

    def __getattr__(self, name):
        return getattr(self._library, name)

    def dnnl_primitive_desc_destroy(self, descriptor):
        pass


class Reference(OneDnnBackend):
    """The last kernel that takes a problem. A reorder has no such list."""

    def __init__(self, isa):
        super().__init__(*_LIBRARY, isa)
        self.library = _KeepingDescriptors(self.library)

    def describe(self, case):
        descriptor = super().describe(case)
        while case.op != "reorder" and self.library.dnnl_primitive_desc_next_impl(descriptor) == SUCCESS:
            pass
        return descriptor
