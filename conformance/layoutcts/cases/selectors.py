"""The one language of waivers, claims and groups: `op = binary and dst.dtype = s8|u8 and dst.tag != src.tag`."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from layoutcts.cases.case import BINARY_ALGORITHMS, GUARDED_ENDS, POST_OP_KINDS, POST_OPS, RECIPES, Attrs
from layoutcts.cases.features import check_subject, feature_named, parameters_by_name
from layoutcts.cases.ids import Fields
from layoutcts.cases.parameters import Number, Word, parse_number, value_text
from layoutcts.cases.tensor_features import NONE, Aspect, Value, Values
from layoutcts.errors import UsageError, unknown
from layoutcts.formats.dtypes import parse_dtype
from layoutcts.formats.names import canonical_tag
from layoutcts.formats.tensor import ANY, HOST_SCALAR, STRIDED

_PROBE = "t0"  # the role of a made-up tensor
_TERM = re.compile(r"(not )?(every )?([\w.]+) ?(?:(!=|>=|<=|=) ?([^=<>!]+))?")
_CHOICES: dict[str, Collection[str]] = {
    "attribute": Attrs._fields,
    "post_op_kind": POST_OP_KINDS,
    "post_op": POST_OPS,
    "data": RECIPES,
    "guard": GUARDED_ENDS,
}
_LETTER = ("[a-l]", "a dim's letter, from a to l")
_LETTER_OR_NONE = ("none|[a-l]", "a dim's letter, from a to l, or none")
_ASCENDING = (
    "none|" + "".join(f"{letter}?" for letter in "abcdefghijkl"),
    "dims' letters in order, such as ab, or none",
)
_SHAPES = {
    "unit_dim": _LETTER,
    "padded_dim": _LETTER,
    "window_dim": _LETTER,
    "inner_dim": _LETTER_OR_NONE,
    "outer_dim": _LETTER_OR_NONE,
    "blocked_dims": _ASCENDING,
    "long_dims": _ASCENDING,
    "broadcast_dims": _ASCENDING,
    "order": ("none|[a-l]+", "small letters such as acdb, or none"),
    "order_without_a": ("none|[b-l]+", "small letters such as cdb, or none"),
    "blocks": ("none|([1-9][0-9]*[a-l])+", "blocks such as 16b4a, or none"),
    "dims": ("none|[0-9]+(x[0-9]+)*", "dims such as 2x17x3"),
    "post_op_chain": (
        rf"none|({'|'.join(POST_OP_KINDS)})(\+({'|'.join(POST_OP_KINDS)}))*",
        "kinds such as eltwise+sum, or none",
    ),
}
_NORMAL_FORMS: dict[str, Callable[[str], str]] = {
    "dtype": lambda word: parse_dtype(word).name,
    "sum_dtype": lambda word: parse_dtype(word).name,
    "condition_dtype": lambda word: parse_dtype(word).name,
    "tag": lambda word: word if word in (ANY, STRIDED, HOST_SCALAR) else canonical_tag(word),
}


class Term(NamedTuple):
    """It holds if one of the feature's values passes the test; with `every`, if none fails it."""

    feature: str
    relation: str = ""  # =, !=, >= or <=; empty for a flag
    operands: tuple[Value, ...] = ()
    other: str = ""  # a feature to compare with, in place of operands
    every: bool = False
    negated: bool = False

    def holds(self, fields: Fields) -> bool:
        others = feature_named(self.other).values(fields) if self.other else ()
        return self.accepts(feature_named(self.feature).values(fields), others)

    def accepts(self, values: Values, others: Values) -> bool:
        if self.other:
            results = [(value == other) == (self.relation == "=") for value in values for other in others]
        else:
            results = [self._passes(value) for value in values]
        return (all(results) if self.every else any(results)) != self.negated

    @property
    def binds_each_value(self) -> bool:
        """As `every x = 1` and `not x = 1` do. The other terms ask only for some value."""
        return self.every != self.negated

    def negation(self) -> "Term":
        return self._replace(negated=not self.negated)

    def _passes(self, value: Value) -> bool:
        if not self.relation:
            return bool(value)
        if self.relation in ("=", "!="):
            return (value in self.operands) == (self.relation == "=")
        bound = int(self.operands[0])
        return int(value) >= bound if self.relation == ">=" else int(value) <= bound

    def __str__(self) -> str:
        test = f" {self.relation} {self.other or '|'.join(map(str, self.operands))}" if self.relation else ""
        return "not " * self.negated + "every " * self.every + self.feature + test


class Condition(NamedTuple):
    """It holds if all its terms do."""

    terms: tuple[Term, ...]

    def holds(self, fields: Fields) -> bool:
        return all(term.holds(fields) for term in self.terms)

    def __str__(self) -> str:
        return " and ".join(map(str, self.terms))


def _on_probe(term: Term) -> Term:
    return term._replace(feature=f"{_PROBE}.{term.feature.rpartition('.')[2]}")


def reading(terms: Iterable[Term], aspect: Aspect) -> list[Term]:
    """Of some terms about tensors, those that read just this aspect of one."""
    return [term for term in terms if feature_named(_on_probe(term).feature).reads == ((_PROBE, aspect),)]


def hold_for_tensor(terms: Iterable[Term], text: str) -> bool:
    """Whether a tensor with this text meets the terms, whichever tensor they name."""
    return all(_on_probe(term).holds({_PROBE: text}) for term in terms)


def parse_condition(text: str, choices: Mapping[str, Collection[str]]) -> Condition:
    """`choices` has the values of `op` and `variant`, which only the operations know."""
    terms = []
    for part in " ".join(text.split()).split(" and "):
        try:
            terms.append(_parse_term(part, {**_CHOICES, **choices}))
        except UsageError as error:
            raise UsageError(f"at {part[:120]!r}: {error}") from None
    return Condition(tuple(terms))


def _parse_term(text: str, choices: Mapping[str, Collection[str]]) -> Term:
    if " or " in text:
        raise UsageError("there is no `or`: write values as s8|u8, and other alternatives as a list of conditions")
    match = _TERM.fullmatch(text)
    if not match:
        raise UsageError("expected [not] [every] FEATURE, then =, !=, >= or <= and a value, with `and` between terms")
    negated, every, name, relation, right = match.groups("")
    check_subject(name)
    term, kind = Term(name, relation, every=bool(every), negated=bool(negated)), feature_named(name).kind
    if kind == "flag":
        if relation:
            raise UsageError(f"{name} is a flag: write `{name}` or `not {name}`")
        return term
    if not relation:
        raise UsageError(f"{name} is no flag: write `{name} = VALUE`")
    words, last = [word.strip() for word in right.split("|")], name.rpartition(".")[2]
    if relation in (">=", "<=") and (kind != "number" or len(words) > 1):
        raise UsageError(f"{relation} takes a feature that is a number, and one number")
    if re.fullmatch(r"[a-z]\w*\.\w+", right) and relation in ("=", "!="):
        check_subject(right)
        if feature_named(right).name.rpartition(".")[2] != last:
            raise UsageError(f"{name} can be compared only with the {last} of another tensor")
        return term._replace(other=right)
    return term._replace(
        operands=tuple(_number(word) if kind == "number" else _word(last, word, choices) for word in words)
    )


def _number(word: str) -> int:
    if not re.fullmatch("-?[0-9]{1,18}", word):
        raise UsageError(f"expected a whole number, not {word[:80]!r}")
    return int(word)


def _words_of(parameter: str) -> list[str]:
    return [each for one in parameters_by_name().get(parameter, ()) if isinstance(one, Word) for each in one.examples]


def _word(feature: str, word: str, choices: Mapping[str, Collection[str]]) -> str:
    """A value that no case could have is a typing error."""
    if not re.fullmatch(r"[\w+.-]+", word):
        raise UsageError(f"expected values without quotes and with | between them, not {word[:80]!r}")
    if feature in _NORMAL_FORMS:
        return _NORMAL_FORMS[feature](word)
    if any(isinstance(each, Number) for each in parameters_by_name().get(feature, ())):
        return value_text(tuple(map(parse_number, word.split("x"))))  # as an id spells it
    if feature == "algorithm" and word in BINARY_ALGORITHMS and word not in _words_of(feature):
        raise UsageError(f"the algorithms of binary are its variants: write `variant = {word}`")
    if feature in choices and word not in choices[feature] and (feature, word) != ("variant", NONE):
        if feature == "variant" and word in _words_of("algorithm"):
            raise UsageError(f"{word} is the value of a parameter: write `algorithm = {word}`")
        raise unknown(feature, word, choices[feature])
    if (words := _words_of(feature)) and word not in words:
        raise unknown(feature, word, dict.fromkeys(words))
    if feature in _SHAPES and not re.fullmatch(_SHAPES[feature][0], word):
        raise UsageError(f"expected {_SHAPES[feature][1]}, not {word[:80]!r}")
    return word
