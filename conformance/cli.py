"""The `conformance` command."""

import argparse
import difflib
import importlib
import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from conformance import __version__
from conformance.base.errors import BadInput, Blocked
from conformance.base.lines import blocked_lines, inline
from conformance.base.streams import Stream, tolerant_streams
from conformance.launch.secrecy import hidden
from conformance.model.promises import Status

BAD_INPUT = 2

#: Each is a module in conformance.commands, imported only when it is asked for.
COMMANDS = {
    "run": "measure a launch, and write the reports",
    "fix": "mend a launch, and measure the result before offering it",
    "explain": "show how a launch is read; starts nothing",
    "init": "draft a policy from what a launch fails",
    "doctor": "say whether each engine can be used, and how to fix it",
    "selftest": "run known leaky and sound launches on your own engine",
    "inside": "say whether this very process is sandboxed",
    "diff": "show what changed between two reports",
    "merge": "join the reports of a CI matrix into one",
}

#: These write the report folder, so their verdict stands even if it cannot be printed.
_REPORTING = ("run", "merge")

EPILOG = """example:
  conformance run my-agent:latest --engine docker --engine podman

exit status: 0 passed, 1 failed, 77 blocked (not measured), 2 bad usage or input"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the subcommand that the arguments name, and gives the exit status."""
    ours, line = split_line(sys.argv[1:] if arguments is None else arguments)
    with tolerant_streams() as output:
        try:
            status = _answer(ours, line)
        except SystemExit as stop:
            if stop.code:
                _after_refusal(ours, line)
            raise SystemExit(_delivered(BAD_INPUT if stop.code else 0, output)) from None
        return _delivered(status, output, stands=bool(ours) and ours[0] in _REPORTING)


def _answer(ours: list[str], line: list[str]) -> int:
    """Runs the command, and turns whatever stops it into a message and a status."""
    try:
        return _run(ours, line)
    except BadInput as error:
        print(inline(f"conformance: {error}"), file=sys.stderr)
        return BAD_INPUT
    except Blocked as error:
        print(blocked_lines(error.reason, error.fix), file=sys.stderr)
    except KeyboardInterrupt:
        print("conformance: interrupted", file=sys.stderr)
    except Exception as error:
        # Python's own status would be 1, which means that a promise was measured and broken.
        place = traceback.extract_tb(error.__traceback__)[-1]
        said = f"{error!r}, at {os.path.basename(place.filename)}:{place.lineno}"
        fix = "run `conformance doctor`; if this stays, please report it"
        print(blocked_lines(f"an unexpected error: {hidden(said)}", fix), file=sys.stderr)
    return Status.BLOCKED.exit_code


def _run(ours: list[str], line: list[str]) -> int:
    if not ours or ours[0] not in COMMANDS:
        _overview().parse_args(ours[:1])
    command = importlib.import_module(f"conformance.commands.{ours[0]}")
    parser = _Parser(
        prog=f"conformance {ours[0]}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    given = argparse.Namespace(line=line, words=ours[1:])
    return int(command.run(parser.parse_intermixed_args(ours[1:], given)))


def _after_refusal(ours: list[str], line: list[str]) -> None:
    """Withdraws older reports, if the command that was meant would have replaced them."""
    from conformance.report.refusal import withdraw_reports

    meant = [word for word in ours if word in COMMANDS]
    meant += difflib.get_close_matches("".join(ours[:1]), COMMANDS, n=1)
    if meant and meant[0] in _REPORTING:
        withdraw_reports(meant[0], ours, line)


def _delivered(status: int, output: Stream, *, stands: bool = False) -> int:
    """The status, given what became of the output. An answer that was lost is no success."""
    output.flush()
    if not output.lost:
        return status
    print(f"conformance: standard output cannot be written: {output.lost}", file=sys.stderr)
    return status if status or stands else Status.BLOCKED.exit_code


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats the words that it refuses as they are.
        super().error(inline(message))


def split_line(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits the arguments at "--" into ours and the user's own line, which we never parse."""
    cut = words.index("--") if "--" in words else len(words)
    return list(words[:cut]), list(words[cut + 1 :])


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="conformance",
        description="Measures whether a container really keeps a coding agent inside.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"conformance {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
