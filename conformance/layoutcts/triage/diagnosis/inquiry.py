"""Try every hypothesis on an execution, and keep what the bytes bear out."""

from collections.abc import Mapping

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.cases.registry import parse_case
from layoutcts.formats.dtypes import DType
from layoutcts.formats.geometry import Geometry
from layoutcts.formats.numerics import Codes
from layoutcts.formats.packing import GAP, Offsets, Placement
from layoutcts.oracle.data import hashed
from layoutcts.results.records import Diagnosis, Failure
from layoutcts.runner.endings import Result
from layoutcts.runner.memory import Image
from layoutcts.runner.session import Evidence, Observer, Session
from layoutcts.runner.staging import Answer, Packer, Staged, Stager
from layoutcts.triage.diagnosis import omissions, other_problems, placement, rounding
from layoutcts.triage.diagnosis.buffer_map import buffer_map
from layoutcts.triage.diagnosis.scene import Explanation, Scene

_ABOUT_VALUES = (
    placement.read_elsewhere,
    other_problems.wrong_broadcast,
    other_problems.wrong_type,
    other_problems.wrong_attribute,
    rounding.wrong_rounding,
)
_MOST_ALTERNATIVES = 3  # bytes that fit more explanations than this explain nothing
_MOST_MAPS = 2


class _OtherPoison(Stager):
    def stage(
        self, case: Case, answer: Answer, layouts: Mapping[str, Geometry | None], sizes: Mapping[str, int], pack: Packer
    ) -> list[Staged]:
        staged = super().stage(case, answer, layouts, sizes, pack)
        for index, (role, _, _, before, after, is_output) in enumerate(staged):
            if is_output and after and not answer.previous(role):
                frame = np.where(before.frame != after.frame, before.frame ^ 0x66, before.frame)
                staged[index] = staged[index]._replace(before=Image(frame, *_extent(before)))
        return staged


class _FilledGaps(Stager):
    """The gaps of inputs hold NaN, which tells nothing of where a stray read went. Here they hold ordinary values."""

    def stage(
        self, case: Case, answer: Answer, layouts: Mapping[str, Geometry | None], sizes: Mapping[str, int], pack: Packer
    ) -> list[Staged]:
        staged = super().stage(case, answer, layouts, sizes, pack)
        for index, (role, dtype, geometry, before, _, is_output) in enumerate(staged):
            if geometry and not is_output and dtype.bits > 4 and (codes := answer.inputs[role].reshape(-1)).size:
                placed, image = Placement(geometry, dtype), Image(before.frame.copy(), *_extent(before))
                gaps = np.flatnonzero(placed.regions() == GAP)
                placed.units(image.body)[gaps] = _akin(codes, dtype, hashed(index, gaps.size))
                staged[index] = staged[index]._replace(before=image, after=image)
        return staged


def _akin(codes: Codes, dtype: DType, draws: Offsets) -> Codes:
    """Draws from the codes with a few bits changed, so that even a single element has neighbours unlike it."""
    fraction = dtype.precision - 1 if dtype.floating else 6 * (dtype.name != "boolean")
    width = min(max(fraction, 1), 6)
    nonzero = 1 + (draws >> 16) % (2**width - 1)
    flips = nonzero << max(fraction - width, 0)
    return np.asarray(codes[draws % codes.size] ^ flips.astype(codes.dtype))


def _extent(image: Image) -> tuple[int, int, Offsets | None]:
    return image.margin, image.size, image.pages


def _observed(session: Session, case: Case, stager: Stager) -> tuple[Result, Evidence | None]:
    """The result, and the bytes of the last execution if that ended."""
    seen: list[Evidence] = []
    result = session.with_stager(stager).run(case, Observer(on_evidence=seen.append))
    return result, seen[-1] if seen and seen[-1].frames else None


def _reads_of_gaps(session: Session, case: Case, scene: Scene) -> list[Explanation]:
    if not any(tensor.is_view or tensor.strides for role, tensor in scene.tensors.items() if role != scene.role):
        return []
    evidence = _observed(session, case, _FilledGaps(session.capabilities.alignment))[1]
    if not evidence:
        return []
    output = next(buffer for buffer in evidence.staged if buffer.role == scene.role)
    filled = Scene(evidence, output, session.capabilities.allowances)
    return [*placement.written_elsewhere(filled), *placement.read_elsewhere(filled)]


def _findings(session: Session, case: Case, scene: Scene) -> list[Explanation]:
    def rerun() -> Evidence | None:
        return _observed(session, case, _OtherPoison(session.capabilities.alignment))[1]

    if not scene.wrong.any():
        return list(omissions.dirty_padding(scene, rerun))
    moved = list(placement.written_elsewhere(scene))
    others = [finding for hypotheses in _ABOUT_VALUES for finding in hypotheses(scene)]
    if not moved and not others:
        moved = _reads_of_gaps(session, case, scene)
    # A tensor that is written in the wrong place also leaves the right one unwritten, which says less.
    return [*(moved or omissions.unwritten_data(scene, rerun)), *others]


def inquire(session: Session, failure: Failure) -> Diagnosis | None:
    case = parse_case(failure["id"])
    result, evidence = _observed(session, case, session.stager)
    if not evidence or not result.failure or result.failure["mismatches"] != failure["mismatches"]:
        return None
    allowances = session.capabilities.allowances
    findings: list[Explanation] = []
    maps = []
    with np.errstate(all="ignore"):
        for buffer in evidence.staged:
            if buffer.role not in evidence.frames:
                continue
            scene = Scene(evidence, buffer, allowances) if buffer.is_output and buffer.geometry else None
            if lines := buffer_map(buffer, evidence.frames[buffer.role], scene):
                maps.append(lines)
                findings = findings or (_findings(session, case, scene) if scene else [])
    findings = findings if len(findings) <= _MOST_ALTERNATIVES else []
    text = "; or, with the same bytes, ".join(finding.text for finding in findings)
    names = [finding.hypothesis for finding in findings]
    return Diagnosis(hypotheses=names, text=text, map=[line for lines in maps[:_MOST_MAPS] for line in lines])
