"""layoutcts check-torch"""

import argparse
import gc
import os
import time
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from layoutcts.cli.qualify import options as shared
from layoutcts.errors import UsageError, unknown

if TYPE_CHECKING:
    from layoutcts.arrays.torch_operators import OperatorSubject
    from layoutcts.results.records import Diagnosis, Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--operator", action="append", default=[], metavar="NAME", help="only this one, such as 'linalg.*'")
    add("--call", action="append", default=[], metavar="KIND", help="only forward, out, in_place or gradient")
    add("--case", metavar="ID", help="only the operator and the kind of call of this case")
    add("--effort", type=shared.positive, default=1, metavar="N", help="N times the samples and the trials")
    add("--device", default="cpu", help="where the tensors lie (default: cpu)")
    add("--out", type=shared.filled, metavar="DIR", help="write the results folder")
    add("--overwrite", action="store_true", help="replace earlier results in --out")


def _subjects(options: argparse.Namespace) -> "list[OperatorSubject]":
    try:
        from layoutcts.arrays.torch_operators import CALLS, OperatorSubject, operator_list, operator_name

        operators = {operator_name(info): info for info in operator_list()}
    except ImportError as error:
        raise UsageError(f"check-torch needs PyTorch's test data (pip install 'layoutcts[torch]'): {error}") from None
    patterns, calls = shared.items_of(options.operator), shared.items_of(options.call)
    if options.case:
        call, _, name = options.case.partition("/")[0].partition(".")
        patterns, calls = (name,), (call,)
    for call in sorted(set(calls) - set(CALLS)):
        raise unknown("kind of call", call, CALLS)
    if options.device.startswith("cuda"):  # autograd crashes in a fork of a process that has listed the operators
        if "gradient" in calls:
            raise UsageError("check-torch takes no gradients on CUDA; check(..., grad=True) does, for one function")
        calls = calls or tuple(call for call in CALLS if call != "gradient")
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in operators):
            raise unknown("operator", pattern, operators)
    names = [name for name in operators if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])]
    subjects = [OperatorSubject(operators[name], call) for name in names for call in dict.fromkeys(calls or CALLS)]
    return [subject for subject in subjects if subject.path]


def _manifest(options: argparse.Namespace) -> dict[str, Any]:
    import torch

    from layoutcts.cli.qualify.manifest import origin

    is_host = options.device == "cpu"
    chosen = {"operators": options.operator, "calls": options.call, "case": options.case, "effort": options.effort}
    return {
        **origin(),
        "profile": "listed",
        "qualifying": False,
        "selection": {**chosen, "product": False, "ops": [], "sweeps": [], "files": [], "filter": {}},
        "shard": [1, 1],
        "backend": {
            "name": "torch operators",
            "version": str(torch.__version__),
            "isa": torch.backends.cpu.get_cpu_capability().lower() if is_host else options.device,
            "spec": "check-torch",
            "command": [
                "check-torch",
                *["--device", options.device] * (not is_host),
                *["--effort", str(options.effort)] * (options.effort > 1),
            ],
            "requested_isa": None,
            "sha256": None,
            "allowances": [],
        },
    }


def _hunted(subject: "OperatorSubject", options: argparse.Namespace) -> "tuple[Record, dict[str, Diagnosis]]":
    from layoutcts.arrays.caller import Conditions
    from layoutcts.arrays.hunt import Hunt
    from layoutcts.arrays.operator_records import record_of

    with Hunt(subject, Conditions("torch", options.device, judges_in_part=True)) as hunt:
        for problem, trials in subject.plan(options.effort):
            hunt.try_layouts(problem, trials, thorough=True)
    return record_of(subject.call, subject.name, hunt)


def main(options: argparse.Namespace) -> int:
    from unittest.mock import patch

    from layoutcts.arrays.guarded import memory_opener
    from layoutcts.cli.qualify.closing import closing_text
    from layoutcts.cli.qualify.collector import Collector
    from layoutcts.report.progress import progress
    from layoutcts.results.policy import Policy

    memory_opener(options.device)
    # PyTorch's test data would start CUDA as it is imported, and no worker could use it after the fork.
    with patch.dict(os.environ, CUDA_VISIBLE_DEVICES="", PYTORCH_NVML_BASED_CUDA_CHECK="1"):
        started, subjects = time.monotonic(), _subjects(options)
    diagnoses: dict[str, Diagnosis] = {}
    interrupted = False
    gc.freeze()  # or each worker's collections would copy PyTorch's whole heap
    with Collector(_manifest(options), Policy(), shared.destination_from(options), started) as collector:
        try:
            with progress(len(subjects)) as advance:
                while subjects:
                    record, found = _hunted(subjects.pop(0), options)
                    collector.add(record)
                    diagnoses |= found
                    advance(1, collector.tally.totals)
        except KeyboardInterrupt:
            interrupted = True
        summary = collector.finish((), interrupted, lambda failures, records: diagnoses)
        print(closing_text(collector, summary))
    return int(summary["exit_status"])
