"""`check` and its decorator."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from layoutcts.arrays.caller import Conditions
from layoutcts.arrays.descriptions import ArraySpec, BoundArgument, bind, mismatch, signature_of
from layoutcts.arrays.findings import CheckSummary, causes_of, failure_message, refusals_of
from layoutcts.arrays.frameworks import framework_named
from layoutcts.arrays.functions import Callee, FunctionSubject
from layoutcts.arrays.guarded import memory_opener
from layoutcts.arrays.hunt import Hunt
from layoutcts.arrays.interpreter import Parcel, in_new_interpreter
from layoutcts.arrays.naming import naming_of
from layoutcts.arrays.schedule import Schedule
from layoutcts.arrays.subjects import CannotJudge
from layoutcts.arrays.tolerance import default_share
from layoutcts.arrays.verdicts import Verdict
from layoutcts.cases.outcomes import Rule
from layoutcts.errors import UsageError, unknown

_MOST_ELEMENTS = 2**26


def check(
    function: Callable[..., Any],
    *arguments: Any,
    reference: Callable[..., Any] | None = None,
    framework: str | ModuleType = "numpy",
    device: str = "cpu",
    out: Any = None,
    keywords: Mapping[str, Any] | None = None,
    sizes: Mapping[str, int | Iterable[int]] | None = None,
    grad: bool = False,
    tolerance: float | None = None,
    effort: float = 1,
    timeout: float | None = None,
    threads: int = 1,
    fork: bool | None = None,
) -> CheckSummary:
    """Call `function` with its arguments in every layout, and hold each result against that on dense copies.

    Each argument is described by a text of its types and axes, such as "f32|bf16: batch seq dim". Raises
    AssertionError with the causes of any failure, CannotJudge if there is no dense result to go by, and ValueError
    for a wrong description. docs/check.md has the texts and the keywords.
    """
    __tracebackhide__ = True
    for role, given in (("function", function), ("reference", reference or function)):
        if not callable(given):
            raise UsageError(f"the {role} must be callable, and {given!r:.80} is not")
    _check_numbers(effort=effort, timeout=timeout, threads=threads, tolerance=tolerance)
    library = framework_named(framework.__name__ if isinstance(framework, ModuleType) else framework)
    device = str(device)
    memory_opener(device)
    if device != "cpu" and not library.runs_on_devices:
        raise UsageError(f"device={device!r} needs framework='torch', which is also Triton's, or framework='cupy'")
    if library.name == "cupy" and not device.startswith("cuda"):
        raise UsageError("framework='cupy' needs device='cuda'")
    if grad and library.name != "torch":
        raise UsageError("grad=True needs framework='torch'")
    if fork is None:
        fork = device == "cpu" and library.survives_fork()

    naming = naming_of(function, "function")
    bound = bind(
        function, naming.name, arguments, {**(keywords or {}), **({} if out is None else {"out": out})}, library
    )
    callee, second = Callee(function if fork else Parcel(function), naming, bound), None
    if reference:
        taken = _reference_arguments(reference, bound)
        second = Callee(reference if fork else Parcel(reference), naming_of(reference, "reference"), taken)
    allowed = {axis: _listed_sizes(axis, given) for axis, given in (sizes or {}).items()}
    subject = FunctionSubject(callee, second, grad, allowed, device)
    for axis in sorted(allowed.keys() - subject.axes):
        raise unknown("axis in sizes=", axis, subject.axes)
    if subject.elements(subject.allowed((1,) * len(subject.axes))) > _MOST_ELEMENTS:
        raise UsageError("the fixed sizes give an argument of more than 2^26 elements, which is the limit")

    work = functools.partial(_run, subject, Conditions(library.name, device, tolerance, timeout, threads), effort)
    try:
        summary, message = work() if fork else in_new_interpreter(work)
    except CannotJudge as error:
        raise CannotJudge(f"cannot judge {subject.name}: {error}") from None
    if message:
        raise AssertionError(message)
    return summary


def checked(*arguments: Any, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Turn a function of arrays into a test of it. Its parameters after the described ones are pytest's fixtures."""

    def decorate(function: Callable[..., Any]) -> Callable[..., None]:
        signature = inspect.signature(function)
        described = {*options.get("keywords", ()), *(["out"] if "out" in options else [])}
        rest = [each for each in list(signature.parameters.values())[len(arguments) :] if each.name not in described]

        @functools.wraps(function)
        def test(**fixtures: Any) -> None:
            __tracebackhide__ = True
            given = functools.partial(function, **fixtures)
            given.__name__ = function.__name__  # type: ignore[attr-defined]
            print(check(given, *arguments, **options))

        test.__signature__ = signature.replace(parameters=rest)  # type: ignore[attr-defined]
        return test

    return decorate


def _check_numbers(**numbers: float | None) -> None:
    for name, value in numbers.items():
        least = "0 or more" if name == "tolerance" else "above 0"
        is_number = isinstance(value, int if name == "threads" else int | float)
        if value is not None and not (is_number and 0 <= value < 1e9 and (value or name == "tolerance")):
            raise UsageError(f"{name}= must be a number, {least}, and not {value!r:.40}")


def _listed_sizes(axis: str, given: int | Iterable[int]) -> list[int]:
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise UsageError(f"the sizes of {axis} must be whole numbers from 1, and not {given!r:.40}")
    return sizes


def _reference_arguments(
    reference: Callable[..., Any], arguments: tuple[BoundArgument, ...]
) -> tuple[BoundArgument, ...]:
    """Without the outputs, unless the reference needs them. It then returns what the function writes."""
    inputs = tuple(each for each in arguments if not (isinstance(each.given, ArraySpec) and each.given.manner == "out"))
    signature = signature_of(reference)
    if not signature or not mismatch(signature, inputs):
        return inputs
    if problem := mismatch(signature, arguments):
        raise UsageError(f"wrong number of arguments: the reference{signature} cannot take the function's ({problem})")
    return arguments


def _run(subject: FunctionSubject, conditions: Conditions, effort: float) -> tuple[CheckSummary, str]:
    """The summary, and the message of a failure if there is one."""
    if subject.grad:  # autograd imports this at its first call, which would take seconds in each new worker
        import_module("torch.fx.experimental.symbolic_shapes")
    with Hunt(subject, conditions) as hunt:
        schedule = Schedule(subject, hunt, effort)
        schedule.run()
    attempts = hunt.attempts
    surveys = [hunt.survey(problem) for problem in dict.fromkeys(attempt.trial.problem for attempt in attempts)]
    if surveys and not any(survey.slots for survey in surveys):
        death = attempts[0].fault
        hint = "; if it needs threads that were already running, say fork=False" * (death.rule == Rule.FINISHES)
        raise CannotJudge(f"it fails on dense inputs: {death.text}{hint}")
    failed = sum(bool(attempt.verdict.fault) for attempt in attempts)
    summary = CheckSummary(
        function=subject.name,
        passed=sum(attempt.verdict == Verdict() for attempt in attempts),
        failed=failed,
        skipped=sum(bool(attempt.verdict.skipped and not attempt.verdict.fault) for attempt in attempts),
        shapes=len(surveys),
        rejected=hunt.rejections.total(),
        refusals=refusals_of(attempts),
        written=tuple(dict.fromkeys(name for survey in surveys for name in survey.written)),
        tolerance=_tolerance_text(conditions.tolerance, [survey.eps for survey in surveys]),
        left_out_as_slow=schedule.left_out_as_slow and not hunt.is_over,
    )
    if failed:
        return summary, failure_message(summary, causes_of(hunt.defects))
    _require_every_type(subject, hunt)
    return summary, ""


def _require_every_type(subject: FunctionSubject, hunt: Hunt) -> None:
    judged = {(slot.name, slot.dtype) for each in hunt.attempts if each.verdict == Verdict() for slot in each.slots}
    for name, spec in subject.specs.items():
        for element in spec.elements:
            if (name, element.name) not in judged:
                when = f" when {name} is {element.name}" * bool(judged)
                reasons = hunt.rejections or {each.verdict.skipped or each.verdict.refusal: 1 for each in hunt.attempts}
                reason = max(reasons, key=reasons.__getitem__)
                hint = "; for PyTorch's tensors, say framework='torch'" * ("numpy.ndarray" in reason)
                raise CannotJudge(
                    f"it fails on dense inputs{when}, and no generated input satisfies it: {reason}{hint}"
                )


def _tolerance_text(tolerance: float | None, epsilons: Sequence[float]) -> str:
    shares = [tolerance] if tolerance is not None else sorted({default_share(eps) for eps in epsilons})
    if not any(shares):
        return "none"
    text = f"{' or '.join(f'{share:.2g}' for share in shares)} of the largest dense result"
    return text + ", and more for long sums and sensitive results" * (tolerance is None)
