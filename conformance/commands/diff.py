"""Shows what was newly exposed, fixed, accepted or no longer measured between two reports.

example:
  conformance diff last-release/report.json reports

exit status: 1 for a new failure, else 77 if something is no longer measured, else 0
"""

import argparse
import sys
from pathlib import Path

from conformance.report.changes import Changes, Kind, compare
from conformance.report.reader import read_report
from conformance.report.screen import STYLES, Screen
from conformance.report.tally import Outcome
from conformance.report.wording import counted

_ONLY_COUNTED = (Kind.MEASURED, Kind.NEEDLESS)


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the two reports to compare as arguments."""
    parser.add_argument("old", metavar="OLD", type=Path, help="a report.json, or its folder")
    parser.add_argument("new", metavar="NEW", type=Path, help="the report to compare with it")


def run(options: argparse.Namespace) -> int:
    """Prints what changed between the reports, and gives the exit status."""
    old, new = read_report(options.old), read_report(options.new)
    changes = compare(old, new)
    screen = Screen(sys.stdout)
    for kind, found in changes.found.items():
        for finding in found if kind not in _ONLY_COUNTED else ():
            screen.finding(finding, heading=kind.upper())
            if finding.accepted:
                screen.field("because", finding.accepted)
            screen.line()
    screen.line((_summary(changes), STYLES[changes.status]))
    was, now = (Outcome(report.status).explained for report in (old, new))
    screen.line(f"The old report is {was}; the new one is {now}.")
    screen.flush()
    return changes.status.exit_code


def _summary(changes: Changes) -> str:
    parts = []
    for kind, found in changes.found.items():
        checks = sum(len(finding.labelled) for finding in found)
        parts.append(f"{counted(checks, 'check') if checks else counted(len(found), 'run')} {kind}")
    return f"{', '.join(parts) or 'No check changed'}."
