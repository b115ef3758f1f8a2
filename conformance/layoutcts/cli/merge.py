"""layoutcts merge"""

import argparse
import time
from pathlib import Path

from layoutcts.cli.qualify import options as shared
from layoutcts.cli.qualify.closing import closing_text
from layoutcts.cli.qualify.collector import Collector, Destination
from layoutcts.errors import UsageError
from layoutcts.results.policy import merged_policy
from layoutcts.results.store import Results, differences, replacing
from layoutcts.wording import plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the results folder of each shard")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the merged results folder")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in --out")
    shared.add_waivers_option(parser.add_argument)


def _check_complete(shards: list[Results]) -> None:
    first, count = shards[0], shards[0].manifest["shard"][1]
    seen: dict[int, Path] = {}
    for shard in shards:
        index, own_count = shard.manifest["shard"]
        found = differences(shard.manifest, first.manifest)
        if own_count != count:
            found.append(f"{own_count} shards against {count}")
        if found:
            raise UsageError(f"{shard.folder} is from another run than {first.folder}: {'; '.join(found)}")
        if index in seen:
            raise UsageError(f"{shard.folder} and {seen[index]} are both shard {index}/{count}")
        seen[index] = shard.folder
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in seen]:
        raise UsageError(f"missing {plural('shard', len(missing))}: {', '.join(missing)}")
    cut = [shard.folder for shard in shards if not shard.manifest["qualifying"]]
    if 0 < len(cut) < len(shards):
        raise UsageError(f"{cut[0]} holds only a part of its shard, as after pytest's -k; run that shard in full")


def main(options: argparse.Namespace) -> int:
    shards = [Results(folder) for folder in options.shards]
    _check_complete(shards)
    if any(options.out.resolve() == shard.folder.resolve() for shard in shards):
        raise UsageError(f"--out {options.out} is one of the shards")
    summaries = [shard.summary() for shard in shards]
    diagnoses = {case: found for shard in shards for case, found in shard.diagnoses().items()}
    manifest = shards[0].manifest | {"shard": [1, 1]}
    started = time.monotonic() - max(summary["seconds"]["wall"] for summary in summaries)
    policy = merged_policy(options.shards, shared.document_from(options, "waivers"))
    with (
        replacing(options.out, options.overwrite) as scratch,
        Collector(manifest, policy, Destination(scratch), started) as merged,
    ):
        for shard, summary in zip(shards, summaries, strict=True):
            _add_shard(merged, shard, sum(summary["totals"].values()))
        summary = merged.finish((), any(summary["interrupted"] for summary in summaries), lambda *_: diagnoses)
        text = closing_text(merged, summary, options.out)
    print(text)
    return int(summary["exit_status"])


def _add_shard(merged: Collector, shard: Results, planned: int) -> None:
    for record in shard.whole_records():
        if record.family in merged.finished:
            raise UsageError(f"{shard.folder} holds the family {record.family}, which was merged already")
        planned -= len(merged.add(record).ids)
    merged.tally.add_not_run(planned, "shard {}/{} stopped early".format(*shard.manifest["shard"]))
