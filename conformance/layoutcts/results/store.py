"""The results folder. docs/formats.md has the format."""

import fcntl
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from layoutcts.cases.outcomes import TOTALS, Outcome
from layoutcts.errors import UsageError
from layoutcts.results.records import STOPPED_NOTE, Diagnosis, Failure, Record
from layoutcts.results.summary import FORMAT_VERSION

MANIFEST, JOURNAL, SUMMARY, FAILURES = "run.json", "cases.jsonl.gz", "summary.json", "failures.jsonl"
POLICY = "policy.json"
_CLOSING_FILES = (SUMMARY, FAILURES, "junit.xml", "report.html")
OUR_FILES = (*_CLOSING_FILES, POLICY, JOURNAL, MANIFEST)
_GZIP = 31
_MANIFEST_TYPES: dict[str, Any] = {
    "suite_version": str,
    "profile": str,
    "qualifying": bool,
    "selection": dict,
    "shard": list,
    "backend": dict.fromkeys(("name", "version", "isa", "spec"), str) | {"allowances": list},
}
_SUMMARY_TYPES: dict[str, Any] = {
    **dict.fromkeys(("verdict", "started"), str),
    **dict.fromkeys(("reasons", "allowances_used", "host"), dict),
    "totals": dict.fromkeys(TOTALS, int),
    "seconds": dict.fromkeys(("wall", "backend"), int | float),
    **dict.fromkeys(("exit_status", "passed_idle", "left_out"), int),
    "interrupted": bool,
    "waivers": list,
}


def _check_shape(path: Path, content: dict[str, Any], types: dict[str, Any]) -> None:
    for key, kind in types.items():
        if not isinstance(content.get(key), dict if isinstance(kind, dict) else kind):
            raise UsageError(f"{path} is damaged: {key!r} is missing or malformed")
        if isinstance(kind, dict):
            _check_shape(path, content[key], kind)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}. Finished families are kept; go on with --resume"
        ) from None


def write_whole(path: Path, lines: Iterable[str]) -> None:
    """Readers see the old file or the new one, never a part."""
    unfinished = path.with_name(f".{path.name}.part")
    with writing(path):
        try:
            with unfinished.open("w", encoding="utf-8") as file:
                file.writelines(lines)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


class Results:
    """A folder that a run has written, or is writing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = self._json(MANIFEST)
        version = self.manifest.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UsageError(f"{folder} has results of format {version}; this layoutcts reads up to {FORMAT_VERSION}")
        _check_shape(folder / MANIFEST, self.manifest, {"format_version": int, **_MANIFEST_TYPES})
        self.intact_bytes = 0  # of the journal, as far as `records` has read it

    def _json(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        try:
            content = json.loads(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            if not self.folder.exists():
                raise UsageError(f"the results folder {self.folder} does not exist") from None
            if not self.folder.is_dir():
                raise UsageError(f"{self.folder} is a file; name the results folder") from None
            unfinished = name == SUMMARY
            hint = "the run did not end; finish it with --resume" if unfinished else "it is not a results folder"
            raise UsageError(f"{self.folder} has no {name}: {hint}") from None
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise UsageError(f"{path} is damaged: {error}") from None
        if not isinstance(content, dict):
            raise UsageError(f"{path} is damaged: it holds no JSON object")
        return content

    def summary(self) -> dict[str, Any]:
        summary = self._json(SUMMARY)
        _check_shape(self.folder / SUMMARY, summary, _MANIFEST_TYPES | _SUMMARY_TYPES)
        return summary

    def diagnoses(self) -> dict[str, Diagnosis]:
        """By case id. They need the backend, so a report or a merge takes over those that the run made."""
        try:
            groups = self.summary().get("groups", ())
            return {group["smallest"]: _diagnosis_from(found) for group in groups if (found := group.get("diagnosis"))}
        except (TypeError, KeyError, AttributeError):
            raise UsageError(f"{self.folder / SUMMARY} is damaged: 'groups' is malformed") from None

    def whole_records(self) -> Iterator[Record]:
        """Of a finished run. A journal that was cut between two records is known by the summary's totals."""
        totals = self.summary()["totals"]
        missing = sum(totals.values()) - totals["not_run"]
        for record in self.records():
            missing -= len(record.ids) - record.outcomes.count(Outcome.NOT_RUN)
            yield record
        if missing > 0:
            lacks = f"it lacks {missing:,} of the cases that {SUMMARY} counts"
            raise UsageError(f"{self.folder / JOURNAL} is cut short: {lacks}")

    def records(self, torn_end_allowed: bool = False) -> Iterator[Record]:
        """Each is one gzip member, so a write that was cut short spoils only itself."""
        path, self.intact_bytes = self.folder / JOURNAL, 0
        try:
            with path.open("rb") as file:
                while chunk := file.read(1 << 14):
                    member, parts = zlib.decompressobj(_GZIP), []
                    while chunk and not member.eof:
                        parts.append(member.decompress(chunk))
                        chunk = b"" if member.eof else file.read(1 << 16)
                    if not member.eof:
                        if torn_end_allowed:
                            return
                        raise UsageError(
                            f"{path} is cut short after byte {self.intact_bytes}; finish the run with --resume"
                        )
                    record = _record_from(json.loads(b"".join(parts)))
                    self.intact_bytes = file.seek(-len(member.unused_data), os.SEEK_CUR)
                    yield record
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except (zlib.error, json.JSONDecodeError, UnicodeDecodeError, TypeError, AttributeError) as error:
            raise UsageError(f"{path} is damaged after byte {self.intact_bytes}: {error}") from None


def _diagnosis_from(fields: dict[str, Any]) -> Diagnosis:
    diagnosis = Diagnosis(hypotheses=fields["hypotheses"], text=str(fields["text"]), map=list(map(str, fields["map"])))
    return {**diagnosis, "after": str(fields["after"])} if fields.get("after") else diagnosis


def _record_from(fields: dict[str, Any]) -> Record:
    record = Record(**{key: value for key, value in fields.items() if key in Record.__dataclass_fields__})
    if not len(record.ids) == len(record.outcomes) == len(record.note_of):
        raise TypeError(f"the lists of the family {record.family} differ in length")
    return record


def holds_results(folder: Path) -> bool:
    """An empty journal alone is what a run leaves when it cannot write a byte."""
    present = [folder / name for name in OUR_FILES if (folder / name).exists()]
    return any(path.name != JOURNAL or path.stat().st_size for path in present)


def _locked_journal(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        journal = os.open(folder / JOURNAL, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError as error:
        cause = "it is a file" if os.path.isfile(folder) else error.strerror
        raise UsageError(f"cannot write results into {folder}: {cause}") from None
    try:
        fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(journal)
        raise UsageError(f"another run is writing to {folder}") from None
    return journal


@contextmanager
def replacing(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A scratch folder, whose results take the place of those in `folder` only once they are whole."""
    if holds_results(folder) and not overwrite:
        raise UsageError(f"{folder} holds earlier results; replace them with --overwrite")
    with open(_locked_journal(folder), "ab"), tempfile.TemporaryDirectory(prefix=".part-", dir=folder) as scratch:
        yield Path(scratch)
        (folder / SUMMARY).unlink(missing_ok=True)
        for name in reversed(OUR_FILES):  # the summary comes last
            if Path(scratch, name).exists():
                Path(scratch, name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


class ResultsWriter:
    """Holds a folder for one run. Each record is on disk before the next is taken."""

    def __init__(self, folder: Path, manifest: dict[str, Any], resume: bool = False, overwrite: bool = False) -> None:
        self.folder, earlier = folder, holds_results(folder)
        if earlier and not resume and not overwrite:
            raise UsageError(f"{folder} holds earlier results; go on with --resume, or replace them with --overwrite")
        self.earlier = Results(folder) if earlier and resume else None
        if self.earlier:
            _check_same_run(folder, self.earlier.manifest, manifest)
        self._journal = _locked_journal(folder)
        if not self.earlier:
            self._keep(0, POLICY, MANIFEST)
            write_whole(folder / MANIFEST, [json.dumps(manifest, indent=1), "\n"])

    def _keep(self, journal_bytes: int, *also_removed: str) -> None:
        with writing(self.folder):
            for name in (*_CLOSING_FILES, *also_removed):
                (self.folder / name).unlink(missing_ok=True)
            os.ftruncate(self._journal, journal_bytes)

    def resumed(self) -> Iterator[Record]:
        """The records of the earlier run. Read them all before adding any."""
        if self.earlier:
            whole_bytes = 0
            for record in self.earlier.records(torn_end_allowed=True):
                if STOPPED_NOTE in record.notes:  # such families come last, and run again
                    break
                whole_bytes = self.earlier.intact_bytes
                yield record
            self._keep(whole_bytes)

    def add(self, record: Record) -> None:
        stored = {key: value for key, value in vars(record).items() if key != "waived"}
        line = json.dumps(stored, separators=(",", ":")) + "\n"
        remaining = memoryview(zlib.compress(line.encode(), 2, _GZIP))
        with writing(self.folder / JOURNAL):
            while remaining:
                remaining = remaining[os.write(self._journal, remaining) :]

    def finish(self, summary: dict[str, Any], failures: Iterable[Failure]) -> None:
        """The summary comes last: a folder that has one is whole."""
        write_whole(self.folder / FAILURES, (json.dumps(failure) + "\n" for failure in failures))
        write_whole(self.folder / SUMMARY, [json.dumps(summary, indent=1), "\n"])

    def close(self) -> None:
        os.close(self._journal)


def differences(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """How two manifests differ in anything that affects outcomes, the shard apart."""
    pairs = [("suite version", first["suite_version"], second["suite_version"])]
    pairs.append(("the suite's cases, by their hash:", first.get("plan_sha256"), second.get("plan_sha256")))
    for section, keys in (
        ("backend", ("name", "version", "isa", "sha256", "build_sha256", "alignment", "allowances")),
        ("selection", {**first["selection"], **second["selection"]}),
    ):
        pairs += [(f"{section} {key}", first[section].get(key), second[section].get(key)) for key in keys]
    return [f"{what} {str(one)[:80]} against {str(other)[:80]}" for what, one, other in pairs if one != other]


def _check_same_run(folder: Path, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    found = differences(earlier, now)
    if earlier["shard"] != now["shard"]:
        found.append(f"shard {earlier['shard']} against {now['shard']}")
    if found:
        raise UsageError(f"cannot resume {folder}, which holds a different run: {'; '.join(found)}")
