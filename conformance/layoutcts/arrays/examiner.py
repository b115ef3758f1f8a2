"""The worker's side: a problem's dense result, and the verdict on each trial of it."""

from collections.abc import Hashable, Sequence
from math import prod

import numpy as np

from layoutcts.arrays.array_views import DENSE, Strided, View, laid_out
from layoutcts.arrays.caller import Caller, Conditions, Observation
from layoutcts.arrays.elements import FILLERS
from layoutcts.arrays.frameworks import CannotWrap, window
from layoutcts.arrays.references import reference_fault
from layoutcts.arrays.subjects import Array, CannotJudge, LayoutTrial, Sample, Subject
from layoutcts.arrays.tolerance import Outputs, Tolerance, coarsest_eps
from layoutcts.arrays.verdicts import Baseline, Breach, Rejected, Slot, Survey, Verdict
from layoutcts.cases.outcomes import Rule
from layoutcts.formats.tags import Dims
from layoutcts.wording import counted

_REPEATS = 4  # of the dense call before a difference counts, for a function that is only now and then random


def repeating_views(views: Sequence[View], shapes: Sequence[Dims]) -> tuple[View, ...]:
    """All that the views do to the values: one that shares elements repeats some. Empty if none does."""
    found = tuple(
        DENSE if not view.shares_elements(dims) else view if view.overlapped else View(repeated=view.repeated)
        for view, dims in zip(views, shapes, strict=True)
    )
    return found if any(view != DENSE for view in found) else ()


def _through(array: Array, view: View) -> Array:
    where = laid_out(view, array.values.shape)
    shared = window(np.empty(where.size, array.values.dtype), where)
    shared[...] = array.values
    return array._replace(values=shared.copy())


def _finite_share(outputs: Outputs) -> float:
    total = sum(output.values.size for output in outputs.values())
    return sum(np.count_nonzero(np.isfinite(output.values)) for output in outputs.values()) / total if total else 0.0


def _written(sample: Sample, seen: Observation) -> list[int]:
    """Those declared, and those that the call changed if it returned them, or has no other way to give a result."""
    has_outlet = not sample.may_write_inputs and (seen.results or any(array.is_written for array in sample.arrays))
    return [
        position
        for position, array in enumerate(sample.arrays)
        if array.is_written or ((position in seen.returned or not has_outlet) and seen.changed(position))
    ]


def _memory_fault(arrays: Sequence[Array], seen: Observation, written: Sequence[int]) -> Breach | None:
    for position in filter(seen.changed, range(len(arrays))):
        frame, after, name = seen.before[position], seen.after[position].copy(), arrays[position].name
        if position in written:
            window(after, frame.placed)[...] = window(frame.flat, frame.placed)
        if after.tobytes() == frame.flat.tobytes():
            continue
        changed = np.unique(np.flatnonzero(after.view(np.uint8) != frame.flat.view(np.uint8)) // after.itemsize)
        stray = np.setdiff1d(changed, window(np.arange(after.size), frame.placed)) - frame.lead
        outside = stray[(stray < frame.where.lowest) | (stray >= frame.where.size)]
        if outside.size:
            rule, places, text = Rule.GUARD, outside, f"a stray write changed {_elements(outside.size)} outside {name}"
        elif stray.size:
            rule, places, text = Rule.GAP, stray, f"a stray write changed {_elements(stray.size)} in the gaps of {name}"
        else:
            rule, places = Rule.INPUT, changed - frame.lead
            text = f"{_elements(changed.size)} of the input {name} changed"
        return Breach(rule, text, position=position, at=int(places[0]))
    return None


def _elements(count: int) -> str:
    return counted(count, "element")


def _has_gaps(where: Strided) -> bool:
    return where.size > prod(size for size, stride in zip(where.dims, where.strides, strict=True) if stride)


class Examiner:
    def __init__(self, subject: Subject, conditions: Conditions) -> None:
        self.subject, self._share, self.caller = subject, conditions.tolerance, Caller(conditions)
        self._problem: Hashable = None
        self._baselines: dict[tuple[View, ...], Baseline] = {}  # of that problem, by its repeating views

    def survey(self, problem: Hashable, repeating: tuple[View, ...]) -> Survey:
        try:
            baseline = self._baseline(problem, repeating)
        except Rejected as rejection:
            return Survey(rejection=str(rejection))
        arrays, written = baseline.sample.arrays, baseline.written
        slots = tuple(
            Slot(array.name, array.element.name, array.values.shape, array.may_repeat and position not in written)
            for position, array in enumerate(arrays)
        )
        eps = coarsest_eps(arrays, baseline.outputs)
        names = tuple(arrays[position].name for position in written)
        return Survey(slots, "", baseline.fault, names, eps, baseline.seen.seconds)

    def attempt(self, trial: LayoutTrial) -> Verdict:
        try:
            baseline = self.baseline_of(trial)
            seen = self.observe(baseline, trial)
        except (CannotWrap, Rejected) as error:
            return Verdict(skipped=str(error))
        arrays = baseline.sample.arrays
        if fault := baseline.fault or _memory_fault(arrays, seen, baseline.written):
            return Verdict(fault)
        if seen.error:
            has_nan = np.isnan(FILLERS[trial.filler]) and any(_has_gaps(frame.where) for frame in seen.before)
            if has_nan and not (with_numbers := self.attempt(trial._replace(filler=0))).refusal:
                text = f"it raises only if memory outside the elements holds NaN: {seen.error}"
                return Verdict(with_numbers.fault or Breach(Rule.EXECUTES, text))
            return Verdict(refusal=seen.error)
        if redescribed := seen.redescribed - baseline.seen.redescribed:
            position = min(redescribed)
            text = f"the shape or the strides of {arrays[position].name} changed"
            return Verdict(Breach(Rule.INPUT, text, position=position))
        if not (difference := baseline.tolerance.difference(seen.outputs(arrays, baseline.written))):
            return Verdict()
        while baseline.repeats < _REPEATS:
            self._repeat(baseline)
        if baseline.used_randomness:
            raise CannotJudge("it is random: it draws from a global generator, whose order may follow the layout")
        return Verdict(Breach(Rule.DATA, difference.text, difference))

    def observe(self, baseline: Baseline, trial: LayoutTrial) -> Observation:
        return self.caller.call(baseline.sample.call, baseline.sample.arrays, trial.views, trial.guard, trial.filler)

    def baseline_of(self, trial: LayoutTrial) -> Baseline:
        shapes = [array.values.shape for array in self._baseline(trial.problem, ()).sample.arrays]
        return self._baseline(trial.problem, repeating_views(trial.views, shapes))

    def dense_outputs(self, sample: Sample, arrays: Sequence[Array], written: Sequence[int]) -> Outputs | None:
        seen = self.caller.dense(sample.call, arrays)
        return None if seen.error else seen.outputs(arrays, written)

    def _baseline(self, problem: Hashable, repeating: tuple[View, ...]) -> Baseline:
        if problem != self._problem:
            self._problem, self._baselines = problem, {}
        if repeating not in self._baselines:
            if repeating:
                plain = self._baseline(problem, ())
                sample = plain.sample._replace(arrays=tuple(map(_through, plain.sample.arrays, repeating)))
                if sample.call_for_repeating:
                    sample = sample._replace(call=sample.call_for_repeating(repeating))
                baseline = self._first_call(sample, plain)
                if any(repeating[position] != DENSE for position in baseline.written):
                    raise Rejected("an argument that is written cannot share elements")
                baseline.used_randomness = plain.used_randomness
            else:
                baseline = self._most_telling(problem)
                self._repeat(baseline)
                baseline.fault = baseline.fault or reference_fault(self.caller, baseline)
            self._baselines[repeating] = baseline
        return self._baselines[repeating]

    def _most_telling(self, problem: Hashable) -> Baseline:
        """The first sample whose result is all finite, or else the one nearest to that."""
        best, best_share, rejection = None, 0.0, ""
        for sample in self.subject.samples(problem):
            try:
                baseline = self._first_call(sample)
            except Rejected as error:
                rejection = rejection or str(error)
                continue
            share = 1.0 if baseline.fault else _finite_share(baseline.outputs)
            if share == 1:
                return baseline
            if share > best_share:
                best, best_share = baseline, share
            rejection = "it gives no finite number, in a result or in an argument that it writes"
        if best is None:
            raise Rejected(rejection or "no values can be made for its arguments")
        return best

    def _first_call(self, sample: Sample, plain: Baseline | None = None) -> Baseline:
        """`plain` is the same problem's, if this sample repeats its values."""
        try:
            seen = self.caller.dense(sample.call, sample.arrays)
        except CannotWrap as error:
            raise Rejected(str(error)) from None
        if seen.error:
            raise Rejected(seen.error)
        written = sorted({*_written(sample, seen), *(plain.written if plain else ())})
        written = sorted(written + self._overwritten(sample, seen, written))
        if not seen.results and not any(map(seen.changed, range(len(sample.arrays)))):
            raise Rejected("it returns nothing and writes nothing")
        outputs = seen.outputs(sample.arrays, written)
        tolerance = Tolerance(
            sample.arrays,
            outputs,
            lambda moved: self.dense_outputs(plain.sample if plain else sample, moved, written),
            self.caller.framework.sum_eps,
            self._share,
            plain.outputs if plain else None,
        )
        return Baseline(sample, seen, written, outputs, tolerance, fault=_memory_fault(sample.arrays, seen, written))

    def _overwritten(self, sample: Sample, seen: Observation, written: Sequence[int]) -> list[int]:
        """The other changed arguments, if their old values affect nothing: they are outputs by any name."""
        changed = [position for position in range(len(sample.arrays)) if seen.changed(position)]
        if not (unexplained := [position for position in changed if position not in written]):
            return []
        altered = [
            array._replace(values=array.element.rounded(array.values == 0) if position in unexplained else array.values)
            for position, array in enumerate(sample.arrays)
        ]
        again = self.dense_outputs(sample, altered, changed) or {}
        return unexplained if _bytes_of(again) == _bytes_of(seen.outputs(sample.arrays, changed)) else []

    def _repeat(self, baseline: Baseline) -> None:
        """The same dense call must give the same result, but for the order of its sums."""
        framework, sample = self.caller.framework, baseline.sample
        framework.draw()
        state = framework.random_state()
        seen = self.caller.dense(sample.call, sample.arrays)
        baseline.used_randomness |= framework.random_state() != state
        baseline.seen.seconds = min(baseline.seen.seconds, seen.seconds)
        baseline.repeats += 1
        outputs = seen.outputs(sample.arrays, baseline.written)
        if baseline.used_randomness and _bytes_of(outputs) != _bytes_of(baseline.outputs):
            raise CannotJudge("it is random: it draws from a global generator")
        if found := baseline.tolerance.difference(outputs, moving=False):
            cause = "it is random, keeps state or returns uninitialised memory"
            raise CannotJudge(f"{cause}: two calls on the same dense inputs differ ({seen.error or found.text})")


def _bytes_of(outputs: Outputs) -> list[bytes]:
    return [output.values.tobytes() for output in outputs.values()]
