"""A few lines of NumPy, PyTorch or CuPy that show a failure. They end in an exception or a crash while it is there."""

import re
from collections.abc import Sequence

from layoutcts.arrays.array_views import DENSE, Strided
from layoutcts.arrays.caller import Frame, frame_of
from layoutcts.arrays.elements import Element
from layoutcts.arrays.examiner import Examiner
from layoutcts.arrays.subjects import Array, LayoutTrial, Sample
from layoutcts.arrays.verdicts import Breach
from layoutcts.cases.outcomes import Rule
from layoutcts.formats.numerics import Values

_MOST_LISTED = 200  # elements; more are drawn at random
_SPARE = 4  # fillers after the last element

_GUARDED = """\
def guarded(data):  # the bytes, with a page at their {guard} that may not be touched
    size, page = len(data), mmap.PAGESIZE
    memory = mmap.mmap(-1, (size // page + 3) * page)
    for edge in (0, len(memory) - page):
        ctypes.CDLL(None).mprotect(ctypes.byref(ctypes.c_char.from_buffer(memory, edge)), page, 0)
    part = memoryview(memory)[page:-page][{part}]
    part[:] = data
    return part"""


class NumPyWords:
    """Another library takes NumPy's arrays through DLPack."""

    imports: tuple[str, ...] = ("import numpy as np",)
    wait = ""  # the line after which a GPU has reported its fault

    def __init__(self, device: str, guard: str) -> None:
        self._device, self._guard = device, guard

    def guard_definition(self) -> str:
        if self._device != "cpu":
            return "from layoutcts.arrays.guarded import guarded"
        part = "-size:" if self._guard == "end" else ":size"
        return "import ctypes, mmap\n" + _GUARDED.format(guard=self._guard, part=part)

    def flat(self, numbers: str, element: Element) -> str:
        return f"np.array({numbers}, np.{element.library_name})"

    def guarded(self, flat: str, element: Element) -> str:
        return f"np.frombuffer(guarded({flat}.tobytes()), np.{element.library_name})"

    def view(self, flat: str, element: Element, where: Strided) -> str:
        size = element.storage.itemsize
        strides = tuple(stride * size for stride in where.strides)
        return f"np.ndarray({where.dims}, np.{element.library_name}, {flat}, {where.offset * size}, {strides})"

    def dense_copy(self, name: str) -> str:
        return f"{name}.flatten().reshape({name}.shape)"

    def as_numpy(self, name: str, element: Element) -> str:
        return f"{name}.copy()"

    def strides(self, name: str) -> str:
        return f"{name}.strides"

    def comparison(self, got: str, expected: str, allowed: float) -> str:
        return f"np.testing.assert_allclose({got}, {expected}, rtol=0, atol={allowed:.2g}, strict=True)"


class TorchWords(NumPyWords):
    imports = ("import torch",)

    def flat(self, numbers: str, element: Element) -> str:
        return f"torch.tensor({numbers}, dtype=torch.{element.library_name})"

    def guarded(self, flat: str, element: Element) -> str:
        data = f"{flat}.view(torch.uint8).numpy().tobytes()"
        return f"torch.frombuffer(guarded({data}), dtype=torch.{element.library_name})"

    def view(self, flat: str, element: Element, where: Strided) -> str:
        return f"{flat}.as_strided({where.dims}, {where.strides}, {where.offset})"

    def dense_copy(self, name: str) -> str:
        return f"{name}.new_empty({name}.shape).copy_({name})"  # contiguous() keeps the stride of a dim of size 1

    def as_numpy(self, name: str, element: Element) -> str:
        return f"{name}{'.float()' * (not element.is_in_numpy)}.numpy().copy()"

    def strides(self, name: str) -> str:
        return f"{name}.stride()"

    def comparison(self, got: str, expected: str, allowed: float) -> str:
        return f"torch.testing.assert_close({got}, {expected}, rtol=0, atol={allowed:.2g}, equal_nan=True)"


class TorchGpuWords(TorchWords):
    wait = "torch.cuda.synchronize()"

    def flat(self, numbers: str, element: Element) -> str:
        return f"{super().flat(numbers, element)}.to({self._device!r})"

    def guarded(self, flat: str, element: Element) -> str:
        data = f"{flat}.cpu().view(torch.uint8).numpy().tobytes()"
        array = f"guarded({data}, {self._device!r}, {self._guard!r})"
        return f"torch.from_dlpack({array}).view(torch.{element.library_name})"

    def as_numpy(self, name: str, element: Element) -> str:
        return super().as_numpy(f"{name}.cpu()", element)


class CuPyWords(NumPyWords):
    imports = ("import numpy as np", "import cupy")
    wait = "cupy.cuda.Device().synchronize()"

    def flat(self, numbers: str, element: Element) -> str:
        return f"cupy.array({numbers}, np.{element.library_name})"

    def guarded(self, flat: str, element: Element) -> str:
        array = f"guarded({flat}.tobytes(), {self._device!r}, {self._guard!r})"
        return f"cupy.from_dlpack({array}).view(np.{element.library_name})"

    def view(self, flat: str, element: Element, where: Strided) -> str:
        size = element.storage.itemsize
        strides = tuple(stride * size for stride in where.strides)
        return f"cupy.ndarray({where.dims}, np.{element.library_name}, {flat}.data + {where.offset * size}, {strides})"

    def as_numpy(self, name: str, element: Element) -> str:
        return f"{name}.get()"

    def comparison(self, got: str, expected: str, allowed: float) -> str:
        return super().comparison(f"{got}.get()", f"{expected}.get()", allowed)


def _numbers(values: Values, array: Array) -> str:
    if values.size <= _MOST_LISTED or array.is_special:
        return f"[{', '.join(map(str, values))}]"
    low, high = array.values.real.min(), array.values.real.max()
    if array.element.eps:
        return f"random.uniform({low:.3g}, {high:.3g}, {values.size})"
    return f"random.integers({int(low)}, {int(high) + 1}, {values.size})"


def _shown_part(frame: Frame, array: Array, trial: LayoutTrial, stray: int | None) -> tuple[int, int]:
    """The part of a frame that the lines build: the storage, and what a slip in addressing may reach."""
    start, stop = frame.lead, frame.lead + frame.where.size
    if stray is not None:
        start, stop = min(start, frame.lead + stray), max(stop, frame.lead + stray + 1) + _SPARE
    if (not trial.guard and frame.where.size != array.values.size) or min(frame.where.strides, default=0) < 0:
        stop = max(stop, frame.placed.offset + array.values.size)
    return start, min(stop, frame.flat.size)


def _definitions(
    words: NumPyWords, arrays: Sequence[Array], trial: LayoutTrial, fault: Breach
) -> tuple[list[str], int]:
    """A line for each argument, and where the fault's stray write lands in `memory`."""
    lines, place = [], 0
    for position, (array, view) in enumerate(zip(arrays, trial.views, strict=True)):
        frame, element = frame_of(array, view, trial.guard, trial.filler), array.element
        stray = fault.at if position == fault.position else None
        start, stop = _shown_part(frame, array, trial, stray)
        flat = words.flat(_numbers(element.loaded(frame.flat[start:stop]), array), element)
        if trial.guard and fault.rule == Rule.NO_CRASH:
            flat = words.guarded(flat, element)
        if stray is not None:
            lines.append(f"memory = {flat}")
            flat, place = "memory", frame.lead + stray - start
        if view == DENSE and stop - start == array.values.size:
            lines.append(f"{array.name} = {flat}.reshape({array.values.shape})")
        else:
            where = frame.placed._replace(offset=frame.placed.offset - start)
            lines.append(f"{array.name} = {words.view(flat, element, where)}" + f"  # {view}" * (view != DENSE))
    return lines, place


def _demonstration(words: NumPyWords, sample: Sample, fault: Breach, place: int, library: str) -> list[str]:
    def handed(names: Sequence[str]) -> list[str]:
        return [name if library in ("numpy", "torch", "cupy") else f"{library}.from_dlpack({name})" for name in names]

    names = [array.name for array in sample.arrays]
    call = sample.text(handed(names))
    if fault.at is not None:
        return [f"before = memory[{place}].item()", call, f"assert memory[{place}].item() == before, {fault.text!r}"]
    if fault.rule == Rule.INPUT:
        described = f"({names[fault.position]}.shape, {words.strides(names[fault.position])})"
        return [f"before = {described}", call, f"assert {described} == before, {fault.text!r}"]
    if not fault.difference:
        return [f"{call}  # {fault.text}", *filter(None, [words.wait])]
    copies, output = [f"dense_{name}" for name in names], fault.difference.output
    is_numpy = fault.reference_kind == "numpy"
    lines = [
        f"{copy} = {words.as_numpy(array.name, array.element) if is_numpy else words.dense_copy(array.name)}"
        for copy, array in zip(copies, sample.arrays, strict=True)
    ]
    other = sample.reference_text if fault.reference_kind and sample.reference_text else sample.text
    lines += [f"expected = {other(copies if is_numpy else handed(copies))}", f"result = {call}"]
    expected = f"dense_{output}" if output in names else output.replace("result", "expected", 1)
    if not fault.reference_kind:
        return [*lines, words.comparison(output, expected, fault.difference.allowed)]
    if output in names:
        expected = f"{expected} if expected is None else expected"
    elif sample.unreferenced:
        expected = expected.replace("['forward']", "", 1)
    got = f"{output}.tolist()" if library in ("torch", "cupy") else output
    return [*lines, f"np.testing.assert_allclose({got}, {expected}, rtol=0, atol={fault.difference.allowed:.2g})"]


def snippet(examiner: Examiner, trial: LayoutTrial, fault: Breach, dense_is_fatal: bool) -> str:
    if dense_is_fatal:
        sample = next(iter(examiner.subject.samples(trial.problem)))
        trial = trial._replace(views=(DENSE,) * len(sample.arrays))
    else:
        sample = examiner.baseline_of(trial).sample
    library = examiner.caller.framework.name
    device = examiner.caller.device
    kinds = {"torch": TorchGpuWords if device.startswith("cuda") else TorchWords, "cupy": CuPyWords}
    words = kinds.get(library, NumPyWords)(device if device.startswith("cuda") else "cpu", trial.guard)
    definitions, place = _definitions(words, sample.arrays, trial, fault)
    body = "\n".join([*definitions, *_demonstration(words, sample, fault, place, library)])
    needs = {
        r"\bnp\.|\brandom\.": "import numpy as np",
        r"\.from_dlpack\(": f"import {library}",
        r"[\[ =(-](inf|nan)[,\])]": "from math import inf, nan",
        r"\bguarded\(": words.guard_definition(),
        r"\brandom\.": "random = np.random.default_rng(0)",
    }
    head = [*words.imports, *(line for pattern, line in needs.items() if re.search(pattern, body)), *sample.preamble]
    return "\n".join([*dict.fromkeys(head), body])
