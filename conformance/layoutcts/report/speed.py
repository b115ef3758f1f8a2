"""A benchmark's figures as plain text."""

from collections import Counter
from statistics import geometric_mean
from typing import Any

from layoutcts.bench.figures import LARGE_BYTES, Row, compared, round_ratios, speedup, spread
from layoutcts.cases.outcomes import FAILING, Outcome
from layoutcts.report.terminal import printable
from layoutcts.wording import counted

WRONG = tuple(Outcome(letter).total for letter in FAILING)


def _name(backend: dict[str, str]) -> str:
    return f"{backend['name']} {backend['version']} ({backend['isa']})"


def _times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x"


def _range(lowest: float, highest: float) -> str:
    return f"({_times(lowest)} to {_times(highest)})"


def _rate(row: Row) -> str:
    if "flops" in row:
        return f"{row['flops'] / row['seconds'] / 1e9:7.2f} GFLOP/s"
    return f"{row['bytes'] / row['seconds'] / 1e9:7.2f} GB/s   "


def _comparison_lines(result: dict[str, Any], shown: int) -> list[str]:
    columns = f"{'cases':>6}{'geomean':>9} {'(over the rounds)':<17}{'worst':>9}{'best':>9}"
    lines = ["", f"{'Speed, as a multiple of the other':<56}{columns}"]
    for entry in result["comparisons"]:
        mean, worst, best = (f"{_times(entry[key]):>9}" for key in ("geometric_mean", "worst", "best"))
        lines.append(f"  {entry['work']:<54}{entry['cases']:>6}{mean} {_range(*entry['spread']):<17}{worst}{best}")
    lines += ["", "Least ahead, or furthest behind, with the spread over the rounds:"]
    for row in sorted(compared(result["cases"]), key=speedup)[:shown]:
        times = f"{row['seconds'] * 1e6:10.1f} us against {row['against_seconds'] * 1e6:10.1f} us"
        ratio = f"{_times(speedup(row)):>6} {_range(*row['speedup_spread']):<16}"
        lines.append(f"  {ratio}{times}  {row['id']}  ({row['against_kernel']})")
    return lines


def _further_line(rows: list[Row], index: int, name: str) -> str:
    pairs = [(row["also"][index]["rounds"], row["rounds"]) for row in rows if row["seconds"]]
    if not (pairs := [pair for pair in pairs if pair[0]]):
        return f"  {name}: no case was timed on both"
    ratios = [min(other) / min(own) for other, own in pairs]
    means = [geometric_mean(each) for each in zip(*(round_ratios(*pair) for pair in pairs), strict=True)]
    mean = f"{_times(geometric_mean(ratios))} {_range(*spread(means))}"
    return f"  {name}: geomean {mean}, worst {_times(min(ratios))}, {len(ratios)} cases"


def _share_line(name: str, share: dict[str, Any]) -> str:
    median = f"median {share['median']:.0%} ({share['spread'][0]:.0%} to {share['spread'][1]:.0%})"
    return f"  {name}: {median}, worst {share['worst']:.1%}, {share['cases']} cases"


def _slowest_lines(rows: list[Row], shown: int) -> list[str]:
    timed = [row for row in rows if row["seconds"]]
    moves = sorted((row for row in timed if row["copy_seconds"]), key=lambda row: row["copy_seconds"] / row["seconds"])
    products = sorted((row for row in timed if "flops" in row), key=lambda row: row["flops"] / row["seconds"])
    lines = ["", "Slowest layouts, with their time as a multiple of a plain copy of the same bytes:"] * bool(moves)
    for row in moves[:shown]:
        ratio, rounds = row["seconds"] / row["copy_seconds"], round_ratios(row["rounds"], row["copy_rounds"])
        lines.append(f"  {_times(ratio):>6} {_range(*spread(rounds)):<16} {_rate(row)} {row['id']}  ({row['kernel']})")
    lines += ["", "Slowest products:"] * bool(products)
    return lines + [f"  {'':6} {_rate(row)} {row['id']}  ({row['kernel']})" for row in products[:shown]]


def _untimed_lines(rows: list[Row], prefix: str, name: str) -> list[str]:
    outcome, reason = f"{prefix}outcome", f"{prefix}reason"
    wrong = [f"  {row[outcome].upper()} {row['id']}: {row[reason]}" for row in rows if row[outcome] in WRONG]
    others = Counter((row[outcome], row[reason]) for row in rows if row[reason] and row[outcome] not in WRONG)
    lines = wrong + [f"  {count} {kind}: {text}" for (kind, text), count in others.most_common()]
    return ["", f"Not timed on {name}:", *lines] if lines else []


def speed_text(result: dict[str, Any], shown: int) -> str:
    rows, threads = result["cases"], result["threads"]
    sides = {prefix: _name(result[key]) for prefix, key in (("", "backend"), ("against_", "against")) if result[key]}
    lines = [f"{' against '.join(sides.values())}: {len(rows)} cases, {counted(threads, 'thread')}"]
    if (load := result["host"]["load_before"]) > result["host"]["cores"] - threads + 0.5:
        lines.append(f"The host was busy (load {load:.1f}), so these times may be far off.")
    if result["comparisons"]:
        lines += _comparison_lines(result, shown)
    further = [_name(backend) for backend in result["also"]]
    lines += ["", "Speed, as a multiple of each further backend:"] * bool(further)
    lines += [_further_line(rows, index, name) for index, name in enumerate(further)]
    lines += _slowest_lines(rows, shown)
    shares = [(name, result[f"{prefix}copy_share"]) for prefix, name in sides.items()]
    shares += [(_name(backend), backend["copy_share"]) for backend in result["also"]]
    if share_lines := [_share_line(name, share) for name, share in shares if share]:
        lines += ["", f"Same-type reorders of {LARGE_BYTES >> 20} MiB or more, as a share of a plain copy's bandwidth:"]
        lines += share_lines
    for prefix, name in sides.items():
        lines += _untimed_lines(rows, prefix, name)
    for index, name in enumerate(further):
        lines += _untimed_lines([row["also"][index] | {"id": row["id"]} for row in rows], "", name)
    lines += [f"Not run: {count} for: {reason}" for reason, count in result["not_run"].items()]
    return "\n".join(map(printable, lines))
