"""Runs trials in a worker, shrinks those that fail, and groups them by the argument and the layout at fault."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple, Self

from layoutcts.arrays.array_views import DENSE, View, laid_out
from layoutcts.arrays.caller import Conditions
from layoutcts.arrays.combinations import Combinations
from layoutcts.arrays.examiner import Examiner, repeating_views
from layoutcts.arrays.explanations import explanation
from layoutcts.arrays.frameworks import framework_named
from layoutcts.arrays.isolation import ExaminerDied, ForkedExaminer
from layoutcts.arrays.snippet import snippet
from layoutcts.arrays.subjects import CannotJudge, LayoutTrial, Subject
from layoutcts.arrays.verdicts import Breach, Slot, Survey, Verdict
from layoutcts.cases.outcomes import Rule

# After so many failures, the trials with the same layout are left out. A crash costs a new process.
_ENOUGH_FAILURES, _ENOUGH_CRASHES = 20, 3
_MOST_DEFECTS = 24

Features = frozenset[tuple[int, str]]  # an argument's position and a field of its view, or -1 and a guarded end


class Attempt(NamedTuple):
    trial: LayoutTrial
    slots: tuple[Slot, ...]
    verdict: Verdict

    @property
    def fault(self) -> Breach:
        assert self.verdict.fault
        return self.verdict.fault

    @property
    def elements(self) -> int:
        return sum(prod(slot.dims) for slot in self.slots)

    @property
    def names_at_fault(self) -> tuple[str, ...]:
        return tuple(self.slots[position].name for position in self.trial.varied)

    def layout_text(self) -> str:
        """Such as `out is transposed`."""
        parts = [f"{self.slots[position].name} is {self.trial.views[position]}" for position in self.trial.varied]
        guard = f", and a guard page touches the {self.trial.guard} of each" * bool(self.trial.guard)
        return (" and ".join(parts) or "every argument is dense") + guard

    def case_text(self) -> str:
        parts = []
        for slot, view in zip(self.slots, self.trial.views, strict=False):
            _, strides, offset = laid_out(view, slot.dims)
            layout = f" strides {strides}" * (view != DENSE) + f" offset {offset}" * bool(offset)
            parts.append(f"{slot.name} {slot.dtype} {slot.dims}{layout}")
        return ", ".join(parts) or str(self.trial.problem)


@dataclass
class Defect:
    """The failures that need the same features of the same arguments."""

    features: Features
    smallest: Attempt
    diagnosis: str = ""
    snippet: str = ""
    recurs: bool = True  # in a new worker
    members: list[Attempt] = field(default_factory=list)

    @property
    def is_exhausted(self) -> bool:
        is_crash = self.members[-1].fault.rule == Rule.NO_CRASH
        return len(self.members) >= (_ENOUGH_CRASHES if is_crash else _ENOUGH_FAILURES)


def _features(trial: LayoutTrial) -> Features:
    found = {(position, feature) for position, view in enumerate(trial.views) for feature in view.features}
    return frozenset(found | {(-1, trial.guard)} if trial.guard else found)


def _fault_of(death: ExaminerDied) -> Breach:
    return Breach(Rule.FINISHES if death.hung else Rule.NO_CRASH, str(death))


class Hunt:
    def __init__(self, subject: Subject, conditions: Conditions) -> None:
        self._subject, self._worker = subject, ForkedExaminer(subject, conditions)
        self._has_negative_strides = framework_named(conditions.framework).has_negative_strides
        self._judges_in_part = conditions.judges_in_part
        self._surveys: dict[tuple[Hashable, tuple[View, ...]], Survey] = {}
        self.attempts: list[Attempt] = []  # the planned ones, without those made while shrinking
        self.defects: list[Defect] = []
        self.rejections: Counter[str] = Counter()
        self.is_over = False  # more trials would cost much and tell little

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def survey(self, problem: Hashable, repeating: tuple[View, ...] = ()) -> Survey:
        if (problem, repeating) not in self._surveys:
            try:
                survey = self._worker.call(Examiner.survey, problem, repeating)
            except ExaminerDied as death:
                survey = Survey(fault=_fault_of(death))
            except CannotJudge as error:
                survey = Survey(rejection=self._left_out(error))
            if survey.rejection and not repeating:
                self.rejections[survey.rejection] += 1
            self._surveys[problem, repeating] = survey
        return self._surveys[problem, repeating]

    def try_layouts(self, problem: Hashable, most: int, thorough: bool) -> None:
        if self.is_over or (survey := self.survey(problem)).rejection:
            return
        if survey.fault:
            self._record(self._attempt(LayoutTrial(problem, (DENSE,) * len(survey.slots))))
            return
        for trial in Combinations(problem, survey.slots, self._has_negative_strides).trials(most, thorough):
            if self.is_over:
                return
            exhausted = (each.features for each in self.defects if each.features and each.is_exhausted)
            if not any(features <= _features(trial) for features in exhausted):
                self._record(self._attempt(trial))

    def _attempt(self, trial: LayoutTrial) -> Attempt:
        survey = self.survey(trial.problem)
        return Attempt(trial, survey.slots, self._verdict(trial, survey))

    def _verdict(self, trial: LayoutTrial, survey: Survey) -> Verdict:
        if survey.fault or survey.rejection:
            return Verdict(None if trial.varied else survey.fault, skipped=survey.rejection or "dense arguments fail")
        if repeating := repeating_views(trial.views, [slot.dims for slot in survey.slots]):
            if any(view != DENSE and not slot.may_repeat for view, slot in zip(repeating, survey.slots, strict=True)):
                return Verdict(skipped="this argument cannot share elements")
            if (repeated := self.survey(trial.problem, repeating)).rejection or repeated.fault:
                return Verdict(skipped="the function fails on a dense copy of the repeated values")
        try:
            return self._worker.call(Examiner.attempt, trial)
        except ExaminerDied as death:
            return Verdict(_fault_of(death))
        except CannotJudge as error:
            return Verdict(skipped=self._left_out(error))

    def _left_out(self, error: CannotJudge) -> str:
        if not self._judges_in_part:
            raise error
        return str(error).partition(":")[0]

    def _record(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if not attempt.verdict.fault:
            return
        defect = self._known(_features(attempt.trial), attempt)
        if not defect:
            hung = attempt.fault.rule == Rule.FINISHES  # each step of shrinking would wait as long again
            simplest = attempt._replace(trial=attempt.trial._replace(guard="")) if hung else self._simplest(attempt)
            defect = None if hung else self._known(_features(simplest.trial), simplest)
            if not defect:
                defect = Defect(_features(simplest.trial), simplest)
                self._describe(defect, simplest if hung else self._smallest(simplest))
                self.defects.append(defect)
        elif attempt.elements < defect.smallest.elements and attempt.fault.rule != Rule.FINISHES:
            simplest = self._simplest(attempt)
            if _features(simplest.trial) == defect.features:
                self._describe(defect, self._smallest(simplest))
        defect.members.append(attempt)
        is_hopeless = not defect.features and attempt.fault.rule == Rule.NO_CRASH and defect.is_exhausted
        self.is_over = is_hopeless or attempt.fault.rule == Rule.FINISHES or len(self.defects) >= _MOST_DEFECTS

    def _known(self, features: Features, attempt: Attempt) -> Defect | None:
        """A defect of dense arguments explains only the failures that have no feature either."""
        rule = attempt.fault.rule
        for defect in self.defects:
            is_alike = defect.features <= features if defect.features else not features
            if is_alike and rule in {defect.smallest.fault.rule, *(each.fault.rule for each in defect.members)}:
                return defect
        return None

    def _first_failing(self, current: Attempt, trials: Iterator[LayoutTrial]) -> Attempt | None:
        """A crash never takes the place of a wrong result: it may be another defect."""
        fatal = {Rule.NO_CRASH, Rule.FINISHES} - {current.fault.rule}
        failing = (attempt for attempt in map(self._attempt, trials) if attempt.verdict.fault)
        return next((attempt for attempt in failing if attempt.fault.rule not in fatal), None)

    def _simplest(self, attempt: Attempt) -> Attempt:
        while simpler := self._first_failing(attempt, _simpler_trials(attempt.trial, attempt.slots)):
            attempt = simpler
        return attempt

    def _smallest(self, attempt: Attempt) -> Attempt:
        while smaller := self._first_failing(attempt, self._smaller_trials(attempt)):
            attempt = smaller
        return self._simplest(attempt)

    def _smaller_trials(self, attempt: Attempt) -> Iterator[LayoutTrial]:
        for problem in self._subject.smaller(attempt.trial.problem):
            slots = self.survey(problem).slots
            if not attempt.trial.varied:
                yield attempt.trial._replace(problem=problem, views=(DENSE,) * len(slots))
            elif _kinds(slots, attempt.trial.views) == _kinds(attempt.slots, attempt.trial.views):
                yield attempt.trial._replace(problem=problem)

    def _describe(self, defect: Defect, smallest: Attempt) -> None:
        defect.smallest, defect.diagnosis, trial = smallest, "", smallest.trial
        self._worker.close()
        if smallest.fault.rule != Rule.FINISHES:
            defect.recurs = bool(self._attempt(trial).verdict.fault)
        with suppress(ExaminerDied, CannotJudge):
            defect.snippet = self._worker.call(snippet, trial, smallest.fault, not smallest.slots)
            if trial.varied and smallest.fault.rule in (Rule.DATA, Rule.GAP, Rule.GUARD):
                defect.diagnosis = self._worker.call(explanation, trial)


def _kinds(slots: Sequence[Slot], views: Sequence[View]) -> list[tuple[int, bool]]:
    """What shrinking keeps of each argument: its rank, and that a broadcast really repeats something."""
    if len(slots) != len(views):
        return []
    return [(len(slot.dims), view.shares_elements(slot.dims)) for slot, view in zip(slots, views, strict=True)]


def _simpler_trials(trial: LayoutTrial, slots: Sequence[Slot]) -> Iterator[LayoutTrial]:
    """Away from the guard page first: a wrong value tells more than a crash."""
    if trial.guard:
        yield trial._replace(guard="")
    yield from (trial.with_view(position, DENSE) for position in trial.varied)
    for position in trial.varied:
        view = trial.views[position]
        if len(view.features) > 1:
            yield from (trial.with_view(position, view.without(feature)) for feature in view.features)
        if view.unit_stride is None and view.acts_only_on_unit_dims(slots[position].dims):
            yield from (trial.with_view(position, View(unit_stride=stride)) for stride in (0, 2))
    if trial.filler:
        yield trial._replace(filler=0)
