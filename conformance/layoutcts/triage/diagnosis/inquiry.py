"""Try every hypothesis on an execution, and keep what the bytes bear out."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from layoutcts.cases.case import Case
from layoutcts.formats.geometry import Geometry
from layoutcts.ops import parse_case
from layoutcts.results.records import Diagnosis, Failure
from layoutcts.runner.memory import Image
from layoutcts.runner.session import Evidence, Result, Session
from layoutcts.runner.staging import Answer, Packer, Staged, Stager
from layoutcts.triage.diagnosis import omissions, operands, placement, rounding
from layoutcts.triage.diagnosis.buffer_map import buffer_map
from layoutcts.triage.diagnosis.scene import Finding, Rerun, Scene

_ABOUT_DATA = (
    *(placement.written_elsewhere, placement.read_elsewhere),
    *(operands.wrong_broadcast, operands.wrong_type, operands.wrong_attribute),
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
                staged[index] = staged[index]._replace(before=Image(frame, before.margin, before.size, before.pages))
        return staged


def _observed(session: Session, case: Case, stager: Stager) -> tuple[Result, Evidence | None]:
    """The result, and the bytes of the last execution if that ended."""
    seen: list[Evidence] = []
    usual = session.on_evidence, session.stager
    session.on_evidence, session.stager = seen.append, stager
    try:
        result = session.run(case)
    finally:
        session.on_evidence, session.stager = usual
    return result, seen[-1] if seen and seen[-1].frames else None


def _findings(scene: Scene, rerun: Rerun) -> list[Finding]:
    if not scene.wrong.any():
        return list(omissions.dirty_padding(scene, rerun))
    found = list(omissions.unwritten_data(scene, rerun))
    # A tensor that is written in the wrong place also leaves the right one unwritten, which says less.
    others = [finding for hypotheses in _ABOUT_DATA for finding in hypotheses(scene)]
    return others or found


def inquire(session: Session, failure: Failure) -> Diagnosis | None:
    case = parse_case(failure["id"])
    result, evidence = _observed(session, case, session.stager)
    if not evidence or not result.failure or result.failure["mismatches"] != failure["mismatches"]:
        return None
    capabilities = session.capabilities
    rerun = cache(lambda: _observed(session, case, _OtherPoison(capabilities.alignment))[1])
    findings: list[Finding] = []
    maps = []
    with np.errstate(all="ignore"):
        for buffer in evidence.staged:
            if buffer.role not in evidence.frames:
                continue
            scene = Scene(evidence, buffer, capabilities.allowances) if buffer.is_output and buffer.geometry else None
            if lines := buffer_map(buffer, evidence.frames[buffer.role], scene):
                maps.append(lines)
                findings = findings or (_findings(scene, rerun) if scene else [])
    findings = findings if len(findings) <= _MOST_ALTERNATIVES else []
    text = "; or, with the same bytes, ".join(finding.text for finding in findings)
    names = [finding.hypothesis for finding in findings]
    return Diagnosis(hypotheses=names, text=text, map=[line for lines in maps[:_MOST_MAPS] for line in lines])
