"""The `conformance` command."""

import argparse
import importlib
import os
import sys
import traceback
from collections.abc import Sequence

from conformance import __version__
from conformance.errors import BadInput, Blocked
from conformance.launch.secrecy import hidden
from conformance.promises import Status
from conformance.report.plain import plain

BAD_INPUT = 2

#: Each is a module in conformance.commands, imported only when it is asked for.
COMMANDS = {
    "run": "measure a launch, and write the reports",
    "explain": "show how a launch is read; starts nothing",
    "init": "draft a policy from what a launch fails",
    "doctor": "say whether each engine can be used, and how to fix it",
    "selftest": "run known leaky and sound launches on your own engine",
    "inside": "say whether this very process is sandboxed",
    "diff": "show what changed between two reports",
    "merge": "join the reports of a CI matrix into one",
}

EPILOG = """example:
  conformance run my-agent:latest --engine docker --engine podman

exit status: 0 passed, 1 failed, 77 blocked (not measured), 2 bad usage or input"""


def main(arguments: Sequence[str] | None = None) -> int:
    ours, line = split_line(sys.argv[1:] if arguments is None else arguments)
    if not ours or ours[0] not in COMMANDS:
        _overview().parse_args(ours[:1])
    command = importlib.import_module(f"conformance.commands.{ours[0]}")
    parser = argparse.ArgumentParser(
        prog=f"conformance {ours[0]}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    options = parser.parse_intermixed_args(ours[1:], argparse.Namespace(line=line))
    try:
        return int(command.run(options))
    except BadInput as error:
        print(plain(f"conformance: {error}"), file=sys.stderr)
        return BAD_INPUT
    except Blocked as error:
        print(plain(f"BLOCKED  {error.reason}\n  fix  {error.fix}"), file=sys.stderr)
        return Status.BLOCKED.exit_code
    except KeyboardInterrupt:
        print("conformance: interrupted", file=sys.stderr)
        return Status.BLOCKED.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.BLOCKED.exit_code
    except Exception as error:
        # Python's own status would be 1, which means that a promise was measured and broken.
        place = traceback.extract_tb(error.__traceback__)[-1]
        said = f"{error!r}, at {os.path.basename(place.filename)}:{place.lineno}"
        fix = "run `conformance doctor`; if this stays, please report it"
        print(plain(f"BLOCKED  an unexpected error: {hidden(said)}\n  fix  {fix}"), file=sys.stderr)
        return Status.BLOCKED.exit_code


def split_line(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """What follows "--" is the user's own command line, and none of it is ours to parse."""
    cut = words.index("--") if "--" in words else len(words)
    return list(words[:cut]), list(words[cut + 1 :])


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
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
