"""Joins the reports of a CI matrix into one, and exits with their joint verdict.

example:
  conformance merge reports/docker reports/podman --engine docker --engine podman

exit status: 0 passed, 1 failed, 77 blocked or an engine is missing, 2 a report cannot be read
"""

import argparse
import os
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.report import folder, terminal
from conformance.report.merging import merge
from conformance.report.reader import read_report, report_file
from conformance.report.refusal import holds_any


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the reports to join, the engines to expect, and the folder to write to."""
    parser.add_argument(
        "reports", metavar="REPORT", nargs="*", type=Path, help="a report.json, or its folder"
    )
    parser.add_argument(
        "--engine",
        metavar="NAME",
        action="append",
        default=[],
        help="an engine on which every image must have run (repeatable)",
    )
    parser.add_argument(
        "--report-dir",
        metavar="DIR",
        type=Path,
        default=Path("reports"),
        help="where the joint report goes (default: ./reports)",
    )


def run(options: argparse.Namespace) -> int:
    """Writes and prints the joint report, and gives its verdict as the exit status."""
    given = map(report_file, [*options.reports, *map(Path, options.line)])
    files = {os.path.realpath(file): file for file in given}
    # Clearing the folder has to wait if it holds one of the reports to be read.
    in_place = holds_any(options.report_dir, list(files.values()))
    if not in_place:
        folder.withdraw(options.report_dir)
    if "" in options.engine:
        raise BadInput("an engine's name is empty; is a variable unset?")
    if not files:
        raise BadInput("merge needs a report: conformance merge REPORT...")
    report, carried = merge({file: read_report(file) for file in files.values()}, options.engine)
    folder.refuse_foreign(options.report_dir, carried)
    folder.begin(options.report_dir)
    folder.write(report, options.report_dir, carried)
    terminal.show(report, options.report_dir)
    return report.status.exit_code
