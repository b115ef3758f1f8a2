"""Shows that no problem can meet a selector. It errs only on the side of silence: a run finds the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from layoutcts.cases.features import CASE_FEATURES, POST, TENSOR, feature_named
from layoutcts.cases.operation import Operation
from layoutcts.cases.registry import UNDEFINED_VARIANT, operation, operation_names
from layoutcts.cases.selectors import Term, hold_for_tensor, reading
from layoutcts.cases.tensor_features import Value
from layoutcts.formats.dtypes import DTYPES
from layoutcts.formats.tags import LETTERS, MAX_RANK, tag_rank
from layoutcts.formats.tensor import ANY, HOST_SCALAR, STRIDED

_ONE_A_CASE = ("op", "variant", "rank", "empty", "inplace", "post_op_count", "data", "guard", "threads", "runs")
_SEVERAL_A_TENSOR = ("padded_dim", "unit_dim", "window_dim")


def contradiction(terms: Sequence[Term]) -> str | None:
    """Why the terms cannot all hold, if that can be shown."""
    return next(_contradictions([term for term in terms if not term.other]), None)


def operations_meeting(terms: Sequence[Term]) -> list[str]:
    """Those that have the variant, the tensors and the parameters that the terms ask for."""
    on_head = [term for term in terms if term.feature in ("op", "variant")]
    found = []
    for op in map(operation, operation_names()):
        heads = [f"{op.name}.{variant}" for variant in op.variants] or [op.name]
        heads += [f"{op.name}.{UNDEFINED_VARIANT}"] * bool(op.variants)
        if _has_fields(op, terms) and any(all(term.holds({"op": head}) for term in on_head) for head in heads):
            found.append(op.name)
    return found


def _has_fields(op: Operation, terms: Sequence[Term]) -> bool:
    """A program's tensors are numbered, not declared."""
    has_roles = all(op.operand(role) or (op.program_outputs and role[1:].isdigit()) for role in _needed_roles(terms))
    return has_roles and {parameter.name for parameter in op.parameters} >= set(_needed_parameters(terms))


def _needed_parameters(terms: Sequence[Term]) -> list[str]:
    asked = (term.feature for term in terms if not term.binds_each_value)
    return [name for name in asked if "." not in name and name not in CASE_FEATURES]


def _contradictions(terms: Sequence[Term]) -> Iterator[str]:
    by_feature = defaultdict(list)
    for term in terms:
        by_feature[term.feature].append(term)
    for feature, own in by_feature.items():
        if not _some_values_fit(feature, own):
            yield f"no case has {_joined(own)}"
    if not operations_meeting(terms):
        needed = ("op", "variant", *_needed_roles(terms), *_needed_parameters(terms))
        blamed = [term for term in terms if _subject(term) in needed]
        yield f"no operation has {_joined(blamed)}"
    of_all = [term for term in terms if _subject(term) == TENSOR and term.binds_each_value]
    for role in (*_needed_roles(terms), TENSOR):
        own = [term for term in terms if _subject(term) == role != TENSOR]
        yield from _in_one_tensor(own + of_all, by_feature["rank"])


def _joined(terms: Sequence[Term]) -> str:
    return "`" + " and ".join(map(str, terms)) + "`"


def _subject(term: Term) -> str:
    return term.feature.partition(".")[0]


def _name(term: Term) -> str:
    return term.feature.rpartition(".")[2]


def _needed_roles(terms: Sequence[Term]) -> list[str]:
    subjects = (_subject(term) for term in terms if "." in term.feature and not term.binds_each_value)
    return [subject for subject in dict.fromkeys(subjects) if subject not in (TENSOR, POST)]


def _some_values_fit(feature: str, terms: Sequence[Term]) -> bool:
    named = [value for term in terms for value in term.operands]
    candidates: list[Value] = [*named, "another word"]
    if (kind := feature_named(feature).kind) != "word":
        near = {max(int(value) + step, 0) for value in named for step in (-1, 0, 1)}
        candidates = [False, True] if kind == "flag" else [*near]
    subject, dot, name = feature.partition(".")
    if feature in _ONE_A_CASE or (dot and subject not in (TENSOR, POST) and name not in _SEVERAL_A_TENSOR):
        choices = [(value,) for value in candidates] + [()] * (feature not in CASE_FEATURES)
        return any(all(term.accepts(values, ()) for term in terms) for values in choices)
    binding = [term for term in terms if term.binds_each_value]
    allowed = tuple(value for value in candidates if all(term.accepts((value,), ()) for term in binding))
    return all(term.accepts(allowed, ()) for term in terms)


def _in_one_tensor(terms: Sequence[Term], on_case_rank: Sequence[Term]) -> Iterator[str]:
    """Tries every type, and the tags that are named or else one of each kind."""
    on_type, on_format = reading(terms, "dtype"), reading(terms, "format")
    if not any(hold_for_tensor(on_type, f"{dtype}:a:2") for dtype in DTYPES):
        yield f"no tensor has {_joined(on_type)}"
    naming = [term for term in on_format if _name(term) == "tag" and term.relation == "=" and not term.negated]
    if not naming:
        on_format = [term for term in on_format if not term.relation]
    on_format += [term for term in terms if _name(term) == "rank"]
    case_ranks = [rank for rank in range(MAX_RANK + 1) if all(term.accepts((rank,), ()) for term in on_case_rank)]
    ranks = range(max(case_ranks, default=-1) + 1)  # a case has the highest rank of its tensors
    tags = list(map(str, naming[0].operands)) if naming else None
    if not any(hold_for_tensor(on_format, text) for rank in ranks for text in _tensors_of(rank, tags)):
        yield f"no tensor has {_joined([*on_format, *on_case_rank])}"


def _tensors_of(rank: int, tags: Sequence[str] | None) -> Iterator[str]:
    dims = "x".join("2" * rank)
    if tags is None:
        letters = LETTERS[:rank]
        plain = [letters, letters[::-1], letters[:1] + letters[2:] + letters[1:2]] if rank else []
        tags = [ANY, STRIDED, HOST_SCALAR, *plain, *(tag.replace("a", "A") + "4a" for tag in plain)]
    for tag in tags:
        if tag in (ANY, STRIDED, HOST_SCALAR) or tag_rank(tag) == rank:
            yield f"f32:{tag + 'x'.join('1' * max(rank, 1)) if tag == STRIDED else tag}:{dims}"
