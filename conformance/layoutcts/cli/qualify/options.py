"""The options that the command and pytest share, declared once."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutcts.errors import UsageError, unknown

if TYPE_CHECKING:
    from layoutcts.cli.qualify.collector import Destination
    from layoutcts.plan.families import Filter
    from layoutcts.plan.selection import Selection
    from layoutcts.results.claim import Claim
    from layoutcts.results.policy import Policy, PolicyFile
    from layoutcts.runner.settings import Settings

Add = Callable[..., Any]  # `add_argument` or pytest's `addoption`
OVERRIDE_HELP = "change a graph that comes from a file: SIZE=SIZE, TYPE=TYPE, ID:DIMS or ID:TYPE"


def positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{0,7}\.?[0-9]{1,7}", text) or not float(text):
        raise argparse.ArgumentTypeError(f"expected seconds above 0, not {text!r}")
    return float(text)


def filled(text: str) -> str:
    """An unset shell variable must not pass for the default: a run would then qualify another backend."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the value is empty")
    return text


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(match[1]), int(match[2])


def add_selection_options(add: Add) -> None:
    def several(flag: str, metavar: str, text: str, **more: str) -> None:
        add(flag, action="append", default=[], metavar=metavar, help=text, **more)

    add(
        "--profile",
        choices=("quick", "standard", "full"),
        default="standard",
        help="how much to run: quick is a sample, and standard (the default) or full earns a verdict",
    )
    several("--op", "OP", "only this operation, such as reorder or inner_product")
    several("--sweep", "NAME", "only this named set of cases, such as tails; `layoutcts coverage` lists them")
    several("--tag", "TAG", "only cases that have a tensor in this layout, such as nhwc or nChw8c")
    several("--type", "TYPE", "only cases that have a tensor of this type, such as f32 or s8", dest="dtype")
    several("--rank", "N", "only cases with this many dims")
    several("--alg", "NAME", "only this algorithm or direction, such as add, relu or backward")
    text = "instead of a profile, every combination of the given --tag, --type, --rank and --alg"
    add("--product", action="store_true", help=text)
    several("--dims", "AxB", "instead of a profile, these sizes in many layouts, such as 2x17x5x3")
    several("--case", "ID", "instead of a profile, the case with this id, as `layoutcts list` prints it")
    text = "instead of a profile, the cases in a list of ids, a oneDNN log, a benchdnn batch file or a bug report"
    several("--from", "FILE", f"{text}; - is standard input", dest="files")
    several("--override", "CHANGE", OVERRIDE_HELP, dest="graph_overrides")
    text = "a TOML file that says what the backend supports: that gets more cases, and declining one is a failure"
    add("--claim", action="append", metavar="FILE", help=text)
    add("--only-claimed", action="store_true", help="only the cases that --claim says are supported")
    text = "the threads that the backend may use, where a case does not say (default: 1)"
    add("--threads", type=positive, default=1, metavar="N", help=text)
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="only the I-th of N parts; `merge` joins them")


def add_suite_option(add: Add) -> None:
    """Not for pytest, which runs the modules that it finds."""
    add("--suite", type=filled, metavar="DIR", help="take the cases from a folder that `layoutcts generate` wrote")


def add_backend_options(add: Add) -> None:
    add(
        "--backend",
        type=filled,
        default="builtin",
        metavar="SPEC",
        help="the code to test: builtin (the default), a library's path, onednn[:PATH], torch[:DEVICE], "
        "openvino[:blocked], cuda[:N], remote:COMMAND or python:MODULE:ATTRIBUTE",
    )
    add("--isa", type=filled, help="the backend's instruction set (default: its best on this host)")
    add(
        "--case-timeout", type=seconds, default=60.0, metavar="SECONDS", help="when a case counts as hung (default: 60)"
    )


def add_waivers_option(add: Add) -> None:
    add("--waivers", action="append", metavar="FILE", help="a TOML file of known failures, which do not fail the run")


def add_run_options(add: Add) -> None:
    add_waivers_option(add)
    add("--skip-reference", action="store_true", help="leave out cases whose kernel's name starts with ref")
    add("--dump", type=filled, metavar="DIR", help="save each case's input, expected and actual bytes")
    add("--out", type=filled, metavar="DIR", help="save the results in this folder, with report.html and junit.xml")
    add("--overwrite", action="store_true", help="replace earlier results in --out")


def items_of(values: list[str]) -> tuple[str, ...]:
    """A selector may be repeated, or hold a comma-separated list."""
    return tuple(dict.fromkeys(item for value in values for item in value.split(",")))


def ops_from(options: argparse.Namespace) -> tuple[str, ...]:
    from layoutcts.cases.registry import operation

    return tuple(operation(name).name for name in items_of(options.op))


def threads_from(options: argparse.Namespace) -> int:
    from layoutcts.cases.case import MAX_THREADS

    threads: int = options.threads
    if threads > MAX_THREADS:
        raise UsageError(f"--threads takes 1 to {MAX_THREADS}, not {threads}")
    return threads


def axes_filter(options: argparse.Namespace) -> "Filter":
    """From --tag, --type and --rank."""
    from layoutcts.formats.dtypes import parse_dtype
    from layoutcts.formats.names import canonical_tag
    from layoutcts.formats.tags import MAX_RANK
    from layoutcts.plan.families import Filter

    for rank in items_of(options.rank):
        if rank not in map(str, range(1, MAX_RANK + 1)):
            raise UsageError(f"--rank takes 1 to {MAX_RANK}, not {rank!r}")
    return Filter(
        tuple(dict.fromkeys(map(canonical_tag, items_of(options.tag)))),
        tuple(dict.fromkeys(parse_dtype(name).name for name in items_of(options.dtype))),
        tuple(map(int, items_of(options.rank))),
    )


def _file_from(options: argparse.Namespace, name: str) -> str | None:
    """A second --claim or --waivers must not drop the first in silence."""
    paths: list[str] = list(dict.fromkeys(vars(options).get(name) or ()))
    if len(paths) > 1:
        raise UsageError(f"--{name} takes one file, not {' and '.join(paths)}; put their contents into one")
    return paths[0] if paths else None


def document_from(options: argparse.Namespace, name: str) -> "PolicyFile | None":
    """The file of --waivers or --claim. Its text is kept in the options, since a pipe can be read only once."""
    extras = vars(options)
    if (path := _file_from(options, name)) is None:
        return None
    from layoutcts.results.policy import PolicyFile
    from layoutcts.textfiles import display_name, read_text

    if f"{name}_text" not in extras:
        extras[f"{name}_text"] = read_text(path)
    return PolicyFile(display_name(path), extras[f"{name}_text"])


def claim_from(options: argparse.Namespace) -> "Claim | None":
    if not (document := document_from(options, "claim")):
        return None
    from layoutcts.results.claim import check_scope, parse_claim

    claim = parse_claim(*document)
    check_scope(claim, document.name)
    return claim


def selection_from(options: argparse.Namespace) -> "Selection":
    from layoutcts.cases.registry import operation, operation_names
    from layoutcts.cases.scope import Scope
    from layoutcts.plan.selection import Selection

    ops = ops_from(options)
    for name in items_of(options.alg):
        if name not in (known := [word for op in ops or operation_names() for word in operation(op).words]):
            if not any(known):
                raise UsageError(f"{' or '.join(ops)} has no algorithm or pass for --alg to choose")
            raise unknown("algorithm or pass", name, known)
    for path in options.files:
        if os.path.isdir(path) and os.path.isfile(failures := os.path.join(path, "failures.jsonl")):
            raise UsageError(f"{path} is a folder; for its failures, use --from {failures}")
    if (options.case or options.files) and (options.sweep or options.product):
        chosen = f"--sweep {options.sweep[0]}" if options.sweep else "--product"
        raise UsageError(f"{chosen} chooses generated cases, so it does not go with --case or --from")
    if options.dims and (options.case or options.files or options.sweep or options.product):
        raise UsageError("--dims makes cases of its own, so it does not go with --case, --from, --sweep or --product")
    if options.product and not (options.tag or options.rank):
        raise UsageError("--product needs --tag or --rank: the product of all tags is too large to run")
    if options.graph_overrides and not options.files:
        raise UsageError("--override changes a graph that --from reads")
    keep = axes_filter(options)._replace(variants=items_of(options.alg))
    claim = scoped_claim_from(options, "--only-claimed") if options.only_claimed else claim_from(options)
    return Selection(
        profile=options.profile,
        ops=ops,
        sweeps=items_of(options.sweep),
        filter=keep,
        product=options.product,
        extra_tags=tuple(dict.fromkeys(keep.tags + (claim.tags if claim else ()))),
        cases=tuple(options.case),
        files=tuple(options.files),
        overrides=tuple(options.graph_overrides),
        threads=threads_from(options),
        shard=options.shard,
        folder=os.path.abspath(folder) if (folder := vars(options).get("suite")) else "",
        scope=claim.as_scope if claim else Scope(),
        only_claimed=options.only_claimed,
        dims=tuple(map(_own_dims, items_of(options.dims))),
    )


def _own_dims(text: str) -> tuple[int, ...]:
    from layoutcts.formats.tensor import parse_dims

    if 0 in (dims := parse_dims(text, "--dims")):
        raise UsageError(f"--dims {text} has a size of 0, which leaves nothing to compute")
    return dims


def scoped_claim_from(options: argparse.Namespace, asker: str) -> "Claim":
    if not (claim := claim_from(options)) or not claim.scope:
        raise UsageError(f"{asker} needs --claim, with a file that has a scope")
    return claim


def settings_from(options: argparse.Namespace) -> "Settings":
    from layoutcts.runner.settings import Settings

    extras = vars(options)
    claim = scoped_claim_from(options, "--only-claimed") if extras.get("only_claimed") else None
    skip_reference, dump = extras.get("skip_reference", False), extras.get("dump")
    settings = Settings(options.backend, options.isa, options.case_timeout, skip_reference, dump, only_claimed=claim)
    return settings._replace(claim_file=_file_from(options, "claim"))


def policy_from(options: argparse.Namespace) -> "Policy":
    from layoutcts.results.policy import Policy

    return Policy(document_from(options, "waivers"), document_from(options, "claim"))


def destination_from(options: argparse.Namespace) -> "Destination":
    from layoutcts.cli.qualify.collector import Destination

    resume = getattr(options, "resume", False)
    if resume and (not options.out or options.overwrite):
        raise UsageError("--resume needs --out, and does not go with --overwrite")
    return Destination(Path(options.out) if options.out else None, resume, options.overwrite)
