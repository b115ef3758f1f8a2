"""A draft waiver file: a waiver for each group, which covers all its failures and no case that passed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from layoutcts.cases.outcomes import Rule
from layoutcts.cases.selectors import Condition, Term
from layoutcts.results.records import Records
from layoutcts.results.symptoms import symptom_of
from layoutcts.results.toml_tables import FORMAT_VERSION
from layoutcts.triage.groups.causes import sample
from layoutcts.triage.groups.grouping import Finding, findings
from layoutcts.triage.groups.ids import Ids
from layoutcts.triage.groups.population import Population
from layoutcts.triage.groups.search import Rows, Search
from layoutcts.triage.groups.table import table_of
from layoutcts.wording import counted

_LEAST_COVERED = 4  # fewer cases read better as ids, and waive less
_LEAST_FOR_A_WHOLE_KERNEL = 100
_MOST_FURTHER_TERMS = 5
_MOST_MISSES = 12
_IDS_A_CONDITION = 10  # a further condition is as much for a reader to take in as this many ids


class _Selector(NamedTuple):
    conditions: Sequence[Condition] = ()
    ids: Iterable[str] = ()
    except_ids: Iterable[str] = ()


def _exact_conditions(failed: Population, passed: Population) -> Iterator[Condition]:
    """Learnt from a sample of the passes, which takes in any pass that a condition turns out to meet."""
    shown, left, misses = sample(np.arange(passed.size)), np.arange(failed.size), 0
    search = Search(table_of(failed, passed.part(shown)))
    while len(left) >= _LEAST_COVERED and misses < _MOST_MISSES:
        rows = Rows(left, failed.size + np.arange(len(shown)))
        tests = search.certain(rows, _MOST_FURTHER_TERMS)
        if not tests:
            return
        condition, covered = search.condition(tests), search.narrowed(rows, tests).failed
        if len(covered) < max(_LEAST_COVERED, sum(max(len(term.operands), 1) for term in condition.terms)):
            misses += 1
        elif len(met := passed.meeting(condition)):
            shown, misses = np.union1d(shown, sample(met)), misses + 1
            search = Search(table_of(failed, passed.part(shown)))
            continue
        else:
            yield condition
        left = np.setdiff1d(left, covered, assume_unique=True)


def _selector(finding: Finding) -> _Selector:
    """The group's condition less its passes, or else narrower conditions and the failures that those leave out."""
    group, passes = finding
    terms = (Term("op", "=", (group.op,)), *(group.condition.terms if group.condition else ()))
    if not group.passing:
        enough = _LEAST_COVERED if group.condition else _LEAST_FOR_A_WHOLE_KERNEL
        sweeping = group.count >= enough and Rule.INVALID_REFUSED not in group.rules
        return _Selector([Condition(terms)]) if sweeping else _Selector(ids=group.ids())
    if not passes or group.count < _LEAST_COVERED:
        return _Selector(ids=group.ids())
    mostly_fails = group.condition is not None and group.passing < group.count
    if mostly_fails and group.passing <= _IDS_A_CONDITION:
        return _Selector([Condition(terms)], except_ids=passes.ids())
    ids = list(group.ids())
    failed = Population.of(Ids(ids))
    learnt_from = failed.part(sample(np.arange(failed.size)))
    conditions = [Condition(terms + further.terms) for further in _exact_conditions(learnt_from, passes.population())]
    left = np.ones(group.count, bool)
    for condition in conditions:
        left[failed.meeting(condition)] = False
    if mostly_fails and group.passing <= left.sum() + _IDS_A_CONDITION * (len(conditions) - 1):
        return _Selector([Condition(terms)], except_ids=passes.ids())
    return _Selector(conditions, [ids[place] for place in np.flatnonzero(left)])


def _waiver(finding: Finding, backends: Sequence[Mapping[str, Any]]) -> str:
    group, (conditions, ids, except_ids) = finding.group, _selector(finding)
    lists = {
        "backend": list(dict.fromkeys(backend["name"] for backend in backends)),
        "version": list(dict.fromkeys(backend["version"] for backend in backends)),
        "kernel": group.kernels or [""],
        "rules": group.broken,
        "when": list(map(str, conditions)),
        "ids": sorted(set(ids)),
        "except_ids": sorted(set(except_ids)),
    }
    keys = {key: values if len(values) > 1 else values[0] for key, values in lists.items() if values}
    comments = [
        f"{counted(group.count, 'failure')}; the smallest is {group.smallest['id']}",
        *(f"{rule}: {symptom_of(rule).text}" for rule in group.broken),
    ]
    head = "".join(f"# {ascii(comment)[1:-1]}\n" for comment in comments)
    return f"{head}[[waiver]]\n" + tomli_w.dumps({"reason": group.title, "link": "", **keys}).rstrip("\n")


def draft(records: Records, backends: Sequence[Mapping[str, Any]]) -> str:
    """The text of the file. `backends` are those of the runs that the records are from."""
    waivers = [_waiver(finding, backends) for finding in findings(records)]
    advice = "# Give each waiver its real reason and a link, and perhaps `expires = YYYY-MM-DD`."
    head = f"{advice if waivers else '# No failure needs a waiver.'}\nformat_version = {FORMAT_VERSION}"
    return "\n\n".join([head, *waivers]) + "\n"
