"""One line of a verbose log, as an operation's reader gets it."""

import re
from collections.abc import Mapping
from typing import TypeVar

from layoutcts.adapters.onednn.importers import attribute_text
from layoutcts.adapters.onednn.importers.shape_text import tensor_of
from layoutcts.cases.case import Case
from layoutcts.errors import UsageError
from layoutcts.formats.dtypes import parse_dtype
from layoutcts.formats.tags import Dims, is_plain
from layoutcts.formats.tensor import ANY, Tensor, parse_dims
from layoutcts.plan.importers.problems import Uncheckable

Meaning = TypeVar("Meaning")

_DESCRIPTOR = re.compile(
    r"(?P<name>(?:diff_)?[a-z]+(?:_fused)?)[_:](?P<dtype>\w+):(?P<properties>\w*):(?P<kind>\w+):(?P<tag>\w*)"
    r"(?::(?P<strides>[0-9x*]*))?(?::(?P<flags>f[0-9a-f]+)?.*)?"
)
_ATTRIBUTE = re.compile(r"([\w-]+)(?::('[^']*'|[^ ;]*))?")
_HARMLESS = ("scratchpad", "scratchpad-mode", "fpmath", "fpmath-mode", "acc", "acc-mode", "deterministic")


class LogRecord:
    """`fields` run from the propagation kind to the problem. `is_old` tells a release before 3.2."""

    def __init__(self, fields: str, is_old: bool) -> None:
        self.propagation, self._described, self._attributes, auxiliary, self.problem = fields.split(",")
        if "*" in self.problem:
            raise Uncheckable("the log does not show the run-time dims")
        self.auxiliary = dict(item.partition(":")[::2] for item in auxiliary.split())  # such as alg and axis
        self._is_old = is_old
        self._unread: list[re.Match[str]] = []
        for text in self._described.split():
            if not (descriptor := _DESCRIPTOR.fullmatch(text)):
                raise UsageError(f"the log has a descriptor that is not understood: {text[:80]!r}")
            if descriptor["dtype"] != "undef":
                self._unread.append(descriptor)

    def descriptor(self, name: str) -> re.Match[str] | None:
        """The first unread one of a name. Only some releases mark a gradient, so `diff_src` may stand for `src`."""
        named = (found for wanted in (name, f"diff_{name}") for found in self._unread if found["name"] == wanted)
        return next(named, None)

    def has(self, name: str) -> bool:
        return self.descriptor(name) is not None

    def tensor(self, name: str, dims: Dims, sums_are_read: bool = False) -> Tensor:
        """Read the next descriptor of a name, which is the log's own: `src`, `wei`, `data`..."""
        if not (descriptor := self.descriptor(name)):
            raise UsageError(f"the log has no descriptor for {name} in {self._described[:80]!r}")
        self._unread.remove(descriptor)
        return _tensor(descriptor, dims, sums_are_read)

    def value(self, key: str) -> str:
        if key not in self.auxiliary:
            raise UsageError(f"the log does not show the primitive's {key}")
        return self.auxiliary[key]

    def choice(self, key: str, meanings: Mapping[str, Meaning]) -> Meaning:
        if (text := self.value(key)) not in meanings:
            raise UsageError(f"the log has a value of {key} that is not understood: {text[:40]!r}")
        return meanings[text]

    def pass_among(self, *passes: str) -> str:
        """The propagation kind. `forward` stands for each forward one that is not itself among the passes."""
        for name in (self.propagation, "forward" if self.propagation.startswith("forward_") else ""):
            if name in passes:
                return name
        raise UsageError(f"the log has a pass that is not understood: {self.propagation[:40]!r}")

    def with_attributes(self, case: Case) -> Case:
        found = _ATTRIBUTE.findall(self._attributes)
        values = {key.removeprefix("attr-").replace("_", "-"): value.strip("'") for key, value in found}
        scales = attribute_text.output_scale_of(values.pop("oscale", ""))
        scales += attribute_text.scales_of(values.pop("scales", ""))
        zero_points = attribute_text.zero_points_of(values.pop("zero-points", ""))
        steps = attribute_text.logged_post_ops_of(values.pop("post-ops", ""), self._is_old)
        for key in values:
            if key not in _HARMLESS:
                raise Uncheckable(f"no case has the attribute {key[:40]}")
        return attribute_text.bound(case, scales, zero_points, steps)


def _tensor(descriptor: re.Match[str], dims: Dims, sums_are_read: bool) -> Tensor:
    """The layout that really ran. One that was `any` goes back to `any` only if no tag describes it."""
    dtype, tag, strides = parse_dtype(descriptor["dtype"]).name, descriptor["tag"], descriptor["strides"]
    # A reorder that unpacks weights has no use for the sums after its source.
    has_sums = descriptor["flags"] not in (None, "f0") and not sums_are_read and descriptor["name"] != "src"
    # A framework packs its weights beforehand, in a layout that an earlier primitive chose.
    was_chosen = "a" in descriptor["properties"] or (has_sums and descriptor["name"] == "wei")
    if descriptor["kind"] == ANY or (was_chosen and (has_sums or descriptor["kind"] != "blocked")):
        return tensor_of(dtype, ANY, dims)
    if has_sums:
        raise Uncheckable("a tensor has compensation sums after its data")
    if descriptor["kind"] != "blocked":
        raise Uncheckable(f"a tensor is in oneDNN's {descriptor['kind'][:20]} format")
    tensor = tensor_of(dtype, tag, dims)
    if not strides:
        return tensor
    if tensor.format == ANY or not is_plain(tensor.format):
        raise Uncheckable("a blocked tensor has strides of its own")
    return tensor_of(dtype, tag, dims, parse_dims(strides, "strides"))
