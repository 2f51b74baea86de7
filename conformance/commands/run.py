"""Measures whether a launch keeps an agent inside, and writes the reports.

examples:
  conformance run my-agent:latest --engine docker --engine podman
  conformance run -- docker run --rm -v "$PWD:/workspace" my-agent:latest
  conformance run --compose compose.yaml --service agent

exit status: 0 passed, 1 failed, 77 blocked (not measured), 2 bad usage or input
"""

import argparse
import os
from contextlib import suppress

from conformance.commands.launch_options import add_launch_options, read_request
from conformance.errors import BadInput, Blocked
from conformance.report import folder
from conformance.runner import measure


def configure(parser: argparse.ArgumentParser) -> None:
    add_launch_options(parser)


def run(options: argparse.Namespace) -> int:
    try:
        request = read_request(options)
    except (BadInput, Blocked):
        # An earlier run's green report must not pass for this one's.
        if os.path.lexists(options.report_dir / "report.json"):
            with suppress(Blocked):
                folder.begin(options.report_dir)
        raise
    folder.begin(request.report_folder)
    report = measure(request, meanwhile=folder.warm_up)

    from conformance.report import terminal

    folder.write(report, request.report_folder)
    terminal.show(report, options.report_dir)
    return report.status.exit_code
