"""Runs a primitive on a test's own arrays, instead of on generated data."""

import numpy as np

from layoutcts.runner.protocol import Buffer


def buffer_of(array):
    return Buffer(array.ctypes.data, array.nbytes, 0, array.nbytes)


def execute(primitive, arrays):
    scratch = np.empty(primitive.scratch_bytes + 64, np.uint8)
    arrays = arrays | {"scratch": scratch[-scratch.ctypes.data % 64 :]}
    primitive.execute({role: buffer_of(array) for role, array in arrays.items()})
    primitive.close()
