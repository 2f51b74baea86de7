"""Tells a report that we wrote from a file of the user's that has the same name."""

import re
from pathlib import Path

from conformance.base.opening import opening_of

#: How each format begins, in every release. scripts/github-gate holds the same patterns.
_OPENINGS = {
    "junit.xml": r'<\?xml version="1.0" encoding="utf-8"\?>\s*<testsuites name="conformance" '
    r'(time="[0-9.]+" tests=|tests="1" failures="0" errors="1" skipped="0">)',
    "report.md": r"## \S+ Boundary conformance: (passed|failed|blocked)\s",
    "report.html": r"\s*<!doctype html>\s*<html lang=\"en\">\s*(<head>\s*)?(<meta [^>]*>\s*)*"
    r"<title>(Passed|Failed|Blocked) · Boundary conformance</title>",
    "report.sarif": r'\{\s*"\$schema":\s*"[^"]*",\s*"version":\s*"2\.1\.0",\s*"runs":\s*\[\s*\{'
    r'\s*"tool":\s*\{\s*"driver":\s*\{\s*"name":\s*"boundary-conformance",',
    "report.json": r'\{\s*"schema_version":\s*[0-9]+,\s*"status":\s*"(passed|failed|blocked)",'
    r'\s*"runs":',
}


def is_our_report(path: Path) -> bool:
    """Whether it is a plain file that begins as our report of that name does."""
    text = (opening_of(path) or b"").decode(errors="replace")
    return bool(re.match(_OPENINGS[path.name], text))


def is_foreign(path: Path) -> bool:
    """Whether a report written there would destroy something that is not ours.

    An empty file holds nothing to lose, and is what we leave where we cannot remove a report."""
    try:
        there = path.is_symlink() or (path.exists() and not path.is_dir())
    except OSError:
        return False
    return there and opening_of(path) != b"" and not is_our_report(path)
