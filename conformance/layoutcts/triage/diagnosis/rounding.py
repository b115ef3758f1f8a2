"""Hypotheses: the right values were converted wrongly, or computed in too few bits."""

from collections.abc import Callable, Iterator

import numpy as np

from layoutcts.cases.registry import operation
from layoutcts.formats.dtypes import DTYPES, DType
from layoutcts.formats.numerics import Values, decode, encode, rounded
from layoutcts.triage.diagnosis.scene import Explanation, Scene

_Conversion = Callable[[Values, DType], Values]


def _neighbours(values: Values, dtype: DType) -> tuple[Values, Values]:
    """What the type holds next to each value: towards zero, and away from it."""
    if not dtype.floating:
        return rounded(np.trunc(values), dtype), rounded(np.sign(values) * np.ceil(np.abs(values)), dtype)
    nearest = encode(values, dtype)
    inner = nearest - ~(np.abs(decode(nearest, dtype)) <= np.abs(values))
    outer = (inner + (decode(inner, dtype) != values)) & (1 << dtype.bits) - 1
    return decode(inner, dtype), decode(outer, dtype)


def _truncated(values: Values, dtype: DType) -> Values:
    return _neighbours(values, dtype)[0]


def _ties_away(values: Values, dtype: DType) -> Values:
    inner, outer = _neighbours(values, dtype)
    return np.where(values - inner == outer - values, outer, rounded(values, dtype))


def _wrapped(values: Values, dtype: DType) -> Values:
    whole, span = np.rint(values), 2.0**dtype.bits
    return np.asarray(whole - np.floor((whole - dtype.lowest) / span) * span)  # exact in range, for 64 bits too


def _flushed(values: Values, dtype: DType) -> Values:
    return np.where(np.abs(values) < 2.0**dtype.lowest_exponent, values * 0, values)


def _by_way_of(name: str) -> _Conversion:
    return lambda values, dtype: rounded(rounded(values, DTYPES[name]), dtype)


def _conversions(dtype: DType) -> Iterator[tuple[Explanation, _Conversion]]:
    if dtype.name in ("boolean", "e8m0"):
        return
    yield Explanation("truncated", "results were truncated instead of rounded"), _truncated
    yield Explanation("ties", "ties were rounded away from zero instead of to even"), _ties_away
    if dtype.floating:
        yield Explanation("flushed", "subnormal results were flushed to zero"), lambda x, t: _flushed(rounded(x, t), t)
    else:
        yield Explanation("wrapped", "results out of range wrapped around instead of saturating"), _wrapped
    for name in ("f32", "f16", "bf16"):
        if name != dtype.name:
            yield (
                Explanation("precision", f"results were rounded to {name} on their way to {dtype.name}"),
                _by_way_of(name),
            )


def _wrong_conversion(scene: Scene) -> Iterator[Explanation]:
    """All of the output must bear a conversion out, the elements that are right too."""
    if not scene.beyond_luck():
        return
    low, high, free, _ = scene.bounds(scene.case, scene.inputs)
    judged = scene.wrong | ~(free | np.isnan(low) | np.isnan(high))
    low, high, actual = low[judged], high[judged], decode(scene.actual[judged], scene.dtype)
    usual = decode(scene.expected[judged], scene.dtype)
    # No rounding accounts for a zero's sign, or for a NaN that was lost.
    if (scene.wrong[judged] & ((actual == usual) | np.isnan(low))).any():
        return
    for finding, convert in _conversions(scene.dtype):
        floor, ceiling = convert(low, scene.dtype), convert(high, scene.dtype)
        if ((floor <= actual) & (actual <= ceiling) | np.isnan(actual) & np.isnan(floor + ceiling)).all():
            yield finding


def _narrowings() -> Iterator[tuple[Explanation, _Conversion]]:
    yield Explanation("flushed", "subnormal inputs were read as zero"), _flushed
    for name in ("f16", "bf16"):
        yield Explanation("precision", f"the inputs were rounded to {name} first"), _by_way_of(name)


def _narrowed_inputs(scene: Scene) -> Iterator[Explanation]:
    narrowed = scene.inputs.keys() - operation(scene.case.op).addends
    dtypes = {role: DTYPES[tensor.dtype] for role, tensor in scene.case.tensors.items() if role in narrowed}
    floats = {role: dtype for role, dtype in dtypes.items() if dtype.floating and dtype.precision > 1}
    for finding, narrow in _narrowings() if floats and scene.beyond_luck() else ():
        inputs = {role: encode(narrow(decode(scene.inputs[role], t), t), t) for role, t in floats.items()}
        if scene.fits(inputs=inputs):
            yield finding


def wrong_rounding(scene: Scene) -> Iterator[Explanation]:
    """For data that is merely moved, narrowed inputs would only repeat what the conversions say."""
    yield from list(_wrong_conversion(scene)) or _narrowed_inputs(scene)
