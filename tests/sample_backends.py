"""Backends that misbehave in one way each, for the tests of the runner. All wrap builtin."""

import ctypes
import os
import signal
import time

from layoutcts import backends
from layoutcts.runner.protocol import Backend, InvalidArguments, Primitive, Unsupported


class Wrapped(Primitive):
    def __init__(self, inner, before):
        self.inner, self.before = inner, before
        self.kernel, self.scratch_bytes = "wrapped", inner.scratch_bytes
        self.layouts, self.sizes = inner.layouts, inner.sizes

    def execute(self, buffers):
        self.before(buffers)
        self.inner.execute(buffers)

    def close(self):
        self.inner.close()


class Plain(Backend):
    def __init__(self, isa):
        self.inner = backends.load("builtin")(isa)
        self.capabilities = self.inner.capabilities._replace(name=type(self).__name__.lower())

    def create(self, case):
        return Wrapped(self.inner.create(case), lambda buffers: self.before(case, buffers))

    def before(self, case, buffers):
        pass


def has_seven(case):
    return 7 in case.tensors["dst"].dims


class Crashing(Plain):
    def before(self, case, buffers):
        if has_seven(case):
            ctypes.string_at(0)


class CrashingOnBlocks(Plain):
    def before(self, case, buffers):
        if not case.tensors["dst"].format.islower():
            ctypes.string_at(0)


class Hanging(Plain):
    def before(self, case, buffers):
        if has_seven(case):
            time.sleep(1000)


class BesideSlowOracle(Plain):
    def __init__(self, isa):
        from layoutcts.oracle.reference import oracle_of

        super().__init__(isa)
        oracle = oracle_of("reorder")
        expected = oracle.expected
        oracle.expected = lambda case, inputs: self.in_oracle() or expected(case, inputs)

    def in_oracle(self):
        time.sleep(2.5)


class BesideGreedyOracle(BesideSlowOracle):
    def in_oracle(self):
        signal.raise_signal(signal.SIGKILL)  # as the kernel does when the memory runs out


class Raising(Plain):
    def before(self, case, buffers):
        raise KeyError("lost")


class Scribbling(Plain):
    """Writes before dst, and tells which process did."""

    def create(self, case):
        primitive = super().create(case)
        primitive.kernel = f"pid{os.getpid()}"
        return primitive

    def before(self, case, buffers):
        if has_seven(case):
            buffers["dst"].whole()[buffers["dst"].offset - 1] = 0


class Mixed(Plain):
    """Passes, crashes, fails and is unsupported by turns, and takes its time."""

    def create(self, case):
        if case.tensors.get("src") and case.tensors["src"].dtype == "s4":
            raise Unsupported("no s4")
        return super().create(case)

    def before(self, case, buffers):
        time.sleep(float(os.environ.get("MIXED_DELAY", 0)))
        if (case.tensors["src"].dtype, case.tensors["dst"].dtype) == ("u8", "f64"):
            os.abort()
        if case.tensors["src"].dtype == "f16":
            buffers["src"].view()[0] ^= 1


class Refusing(Plain):
    def create(self, case):
        raise InvalidArguments("never")


class Chatty(Plain):
    def before(self, case, buffers):
        os.write(1, b"chatter\n")


class OneJob(Scribbling):
    def __init__(self, isa):
        super().__init__(isa)
        self.capabilities = self.capabilities._replace(max_jobs=1)

    def before(self, case, buffers):
        pass


class ReferenceOnBlocks(Plain):
    def create(self, case):
        primitive = super().create(case)
        primitive.kernel = "jit" if case.tensors["dst"].format.islower() else "ref:any"
        return primitive


class ReturningNothing(Plain):
    def create(self, case):
        super().create(case)


class NamingNoKernel(Plain):
    def create(self, case):
        primitive = super().create(case)
        primitive.kernel = None
        return primitive


class RaisingOnClose(Plain):
    def create(self, case):
        primitive = super().create(case)
        primitive.close = lambda: {}["handle"]
        return primitive


class ResolvingToATag(Plain):
    def create(self, case):
        primitive = super().create(case)
        primitive.layouts = {"dst": "a"}
        return primitive


class NumberForVersion(Plain):
    def __init__(self, isa):
        super().__init__(isa)
        self.capabilities = self.capabilities._replace(version=1.0)


class Exiting(Plain):
    def before(self, case, buffers):
        raise SystemExit(0)


class FailingOnce(Plain):
    """Once in the current folder, whichever process that is."""

    def before(self, case, buffers):
        if not os.path.exists("failed"):
            os.mkdir("failed")
            buffers["src"].view()[3] ^= 0x80


class OnlyGraphs(Plain):
    def __init__(self, isa):
        super().__init__(isa)
        self.capabilities = self.capabilities._replace(operations=("graph",))
