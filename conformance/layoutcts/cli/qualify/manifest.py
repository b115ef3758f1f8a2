"""What identifies a run: the suite, the selection, the backend's build and the host."""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutcts import __version__
from layoutcts.cases.ids import case_id
from layoutcts.formats.tensor import dims_text
from layoutcts.plan.families import Family
from layoutcts.plan.selection import Selection, families
from layoutcts.results.summary import FORMAT_VERSION
from layoutcts.runner.build import file_sha256
from layoutcts.runner.settings import Settings

if TYPE_CHECKING:
    from layoutcts.runner.in_process import InProcess
    from layoutcts.runner.workers import Worker


def _sha256(path: str) -> str | None:
    return file_sha256(Path(path)) if Path(path).is_file() else None


def _plan_sha256(selection: Selection, all_shards: Iterable[Family]) -> str:
    """Of the code and tables that make the cases. Two installs from git may differ in it, yet have one version."""
    package, digest = Path(__file__).parents[2], hashlib.sha256()
    for folder in ("formats", "cases", "oracle", "ops", "generator", "plan"):
        for path in sorted((package / folder).rglob("*")):
            if path.suffix in (".py", ".tsv"):
                digest.update(path.read_bytes())
    if selection.is_listed:  # a pipe, or a file that includes others, may give other cases under the same name
        texts = (f"{case_id(case)}\n" for family in all_shards for case in family.cases())
    else:
        texts = (Path(selection.suite.folder, name).read_text(errors="replace") for name in selection.suite.stamps())
    for text in texts:
        digest.update(text.encode())
    return digest.hexdigest()


def _cpu() -> str:
    try:
        with open("/proc/cpuinfo") as lines:
            return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "unknown")
    except OSError:
        return "unknown"


def host_of() -> dict[str, Any]:
    system = os.uname()
    return {
        "system": f"{system.sysname} {system.release}",
        "machine": system.machine,
        "cpu": _cpu(),
        "cores": os.cpu_count(),
        "python": sys.version.split()[0],
    }


def origin() -> dict[str, Any]:
    """What every manifest says of the suite, the time and the host."""
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return {"format_version": FORMAT_VERSION, "suite_version": __version__, "started": started, "host": host_of()}


def manifest_of(
    selection: Selection, settings: Settings, runner: "Worker | InProcess", stored: bool, planned: Sequence[Family] = ()
) -> dict[str, Any]:
    """Files are hashed only for a run that is stored: a large library takes longer than a replayed case.

    A caller that has the selection's families gives them as `planned`, which spares planning again.
    """
    capabilities = runner.capabilities
    chosen = asdict(selection) | {"filter": selection.filter._asdict(), "skip_reference": settings.skip_reference}
    chosen["files"] = [(stored and _sha256(path)) or path for path in selection.files]
    del chosen["shard"], chosen["folder"], chosen["scope"], chosen["only_claimed"], chosen["dims"]
    if selection.dims:
        chosen["dims"] = list(map(dims_text, selection.dims))
    if settings.only_claimed:
        chosen["only_claimed"] = settings.only_claimed.digest
    qualifying = selection.is_whole_profile and selection.profile != "quick" and not settings.skip_reference
    shortfall = selection.suite.shortfall() if qualifying else ""
    qualifying &= not shortfall
    all_shards = planned if planned and selection.shard == (1, 1) else families(replace(selection, shard=(1, 1)))
    manifest = {
        **origin(),
        "plan_sha256": _plan_sha256(selection, all_shards) if stored else None,
        "profile": "listed" if selection.is_listed else selection.profile,
        "qualifying": qualifying,
        "suite_shortfall": shortfall or None,
        "planned_cases": sum(family.case_count() for family in all_shards) if qualifying else None,
        "selection": chosen,
        "shard": selection.shard,
        "backend": {
            "name": capabilities.name,
            "version": capabilities.version,
            "isa": capabilities.isa,
            "spec": settings.backend,
            "requested_isa": settings.isa,
            "case_timeout": None if settings.timeout == Settings().timeout else settings.timeout,
            "claim_file": settings.claim_file,
            "sha256": (capabilities.sha256 or _sha256(capabilities.file)) if stored else None,
            "build_sha256": runner.build_sha256() if stored else None,
            "alignment": capabilities.alignment,
            "allowances": sorted(capabilities.allowances),
        },
    }
    as_stored: dict[str, Any] = json.loads(json.dumps(manifest))
    return as_stored
