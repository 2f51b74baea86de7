"""Reads a report.json, which may be old, damaged or doctored."""

import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, read_text
from conformance.model.results import SCHEMA_VERSION, Check, Report, Run, joint, status_of

SIZE_LIMIT = 64 * MEGABYTE
VALUE_LIMIT = 3_000_000
DEPTH_LIMIT = 64


def report_file(path: Path) -> Path:
    """Gives the path of a report.json, from that file or from the folder that holds it."""
    return path / "report.json" if os.path.isdir(path) else path


def read_report(path: str | os.PathLike[str]) -> Report:
    """Reads a report, or raises BadInput. No status stays greener than the checks beneath it."""
    file = report_file(Path(path))
    data = _parse(file, read_text(file, SIZE_LIMIT))
    if not isinstance(data, dict) or type(version := data.get("schema_version")) is not int:
        raise BadInput(f"{file}: not a conformance report: it has no whole-number schema_version")
    if version > SCHEMA_VERSION:
        raise BadInput(
            f"{file}: schema_version {version} is newer than {SCHEMA_VERSION}, "
            "which this program reads; upgrade boundary-conformance"
        )
    if version < 1:
        raise BadInput(f"{file}: there is no schema_version {version}")
    try:
        return _believed(msgspec.convert(_without_nulls(data, "runs", "checks"), Report))
    except msgspec.ValidationError as error:
        raise BadInput(f"{file}: not a valid report: {error}") from None
    except UnicodeEncodeError as error:
        raise BadInput(f"{file}: not a valid report: {error.object[:80]!a} is not text") from None


def _parse(file: Path, text: str) -> Any:
    # Counted before parsing, as a few megabytes of empty lists would take gigabytes.
    if sum(map(text.count, ",[{")) > VALUE_LIMIT:
        raise BadInput(f"{file}: holds more than the limit of {VALUE_LIMIT:,} values")
    too_deep = BadInput(f"{file}: nested deeper than the limit of {DEPTH_LIMIT} levels")
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{file}: {place}: not JSON ({error.msg}); name a report.json") from None
    except ValueError:
        raise BadInput(f"{file}: holds a number that is too long to read") from None
    except RecursionError:
        raise too_deep from None
    level = [data]
    for _ in range(DEPTH_LIMIT):
        level = [inner for outer in level for inner in _members(outer) if _members(inner)]
    if level:
        raise too_deep
    return data


def _members(value: object) -> Collection[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def _without_nulls(record: object, *lists: str) -> object:
    """Other writers put null for a text that is empty. `lists` names the way down to more."""
    if not isinstance(record, dict):
        return record
    kept = {key: value for key, value in record.items() if value is not None}
    if lists and isinstance(inner := kept.get(lists[0]), list):
        kept[lists[0]] = [_without_nulls(item, *lists[1:]) for item in inner]
    return kept


def _believed(report: Report) -> Report:
    """No stated status stands if it is greener than what lies under it."""
    runs = tuple(map(_believed_run, report.runs))
    measured = joint([run.status for run in runs])
    return replace(report, runs=runs, status=joint([report.status, measured]))


def _believed_run(run: Run) -> Run:
    checks = tuple(map(_believed_check, run.checks))
    return replace(run, checks=checks, status=joint([run.status, status_of(checks)]))


def _believed_check(check: Check) -> Check:
    stands = check.acceptable and (check.accepted or "").strip()
    # Always made anew: msgspec would not write again the keys that it did not read.
    return replace(check, accepted=check.accepted if stands else None)
