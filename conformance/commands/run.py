"""Measures whether a launch keeps an agent inside, and writes the reports.

examples:
  conformance run my-agent:latest --engine docker --engine podman
  conformance run -- docker run --rm -v "$PWD:/workspace" my-agent:latest
  conformance run --compose compose.yaml --service agent
  conformance run --launcher -- ./run-agent.sh

exit status: 0 passed, 1 failed, 77 blocked (not measured), 2 bad usage or input
"""

import argparse

from conformance.base.errors import BadInput
from conformance.base.quoting import joined
from conformance.commands.launch_options import add_launch_options, requested
from conformance.launch.secrecy import hidden_words
from conformance.model.launch import Launch
from conformance.report import folder
from conformance.run.runner import measure


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the launch's arguments."""
    add_launch_options(parser)


def run(options: argparse.Namespace) -> int:
    """Measures the launch, writes and prints the report, and gives its verdict's exit status."""
    # Whatever stops the reading, an earlier run's green report must not pass for this one's.
    folder.withdraw(options.report_dir)
    with requested(options) as request:
        folder.begin(request.report_folder)
        report = measure(request, meanwhile=folder.warm_up)

    from conformance.report import terminal

    try:
        folder.write(report, request.report_folder)
    except BadInput:
        terminal.show(report, None)
        raise
    terminal.show(report, options.report_dir, fix_command=_fix_command(options, request.launch))
    return report.status.exit_code


def _fix_command(options: argparse.Namespace, launch: Launch | None) -> str:
    """Spells `conformance fix` with this run's arguments, and no secret."""
    words = ("conformance", "fix", *options.words, *["--"] * bool(options.line), *options.line)
    return joined(hidden_words(words, launch))
