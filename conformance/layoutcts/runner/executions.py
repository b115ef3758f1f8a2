"""The executions of a case with several runs, and the bystander: a second primitive, which shows shared state."""

from contextlib import suppress
from typing import NamedTuple

from layoutcts.cases.case import NO_ATTRS, Case
from layoutcts.cases.edits import changed, described, rederived
from layoutcts.cases.operation import VALID
from layoutcts.cases.registry import checked, operation
from layoutcts.errors import UsageError
from layoutcts.formats.tensor import STRIDED, Tensor, dense
from layoutcts.runner.endings import Result


class Execution(NamedTuple):
    data: Case  # the case, with the seed of this execution's data
    moved: bool = False  # on buffers at other addresses than all executions before it

    def explained(self, result: Result) -> Result:
        if not self.moved or not result.failure:
            return result
        message = f"{result.failure['message']}, once the primitive ran again on buffers at other addresses"
        return result._replace(failure={**result.failure, "message": message})


def data_of_run(case: Case, run: int) -> Case:
    return case.with_setup(seed=case.setup.seed + (run << 40)) if run else case


def executions_of(case: Case) -> list[Execution]:
    """Each further run has new data at the same addresses. At last the first data comes again, at other addresses.

    The bystander is made after the first execution, and is destroyed before the last.
    """
    if case.setup.runs == 1:
        return [Execution(case)]
    further = [Execution(data_of_run(case, run)) for run in range(1, case.setup.runs)]
    return [Execution(case), *further, Execution(case, moved=True)]


def bystander_of(case: Case) -> Case:
    """The same operation with one extent changed wherever it occurs, or the same problem if no such one is valid."""
    bare = case._replace(attrs=NO_ATTRS)
    for old in sorted({extent for tensor in described(bare).values() for extent in tensor.dims}, reverse=True):
        with suppress(UsageError):  # it is no problem at all
            other = checked(_resized(bare, old, old // 2 if old > 3 else old + 1))
            if operation(case.op).validity(other) is VALID and other.tensors != case.tensors:
                return other
    return case


def _resized(case: Case, old: int, new: int) -> Case:
    def change(_: str, tensor: Tensor) -> Tensor:
        dims = tuple(new if extent == old else extent for extent in tensor.dims)
        return dense(tensor.dtype, dims) if tensor.format == STRIDED else Tensor(tensor.dtype, tensor.format, dims)

    return rederived(changed(case, change))
