"""Say whether this very process is sandboxed, from what the kernel reports about it.

It writes nothing and connects to nothing. Where there is no Python, use its shell script.

example:
  conformance inside
  conformance inside --script | docker run --rm -i my-agent:latest sh -s -- --json

exit status: 0 sandboxed, 1 unsandboxed, 77 unknown"""

import argparse
import subprocess
import sys

from conformance.base.errors import BadInput, Blocked
from conformance.base.timeouts import VARIABLE, timeout
from conformance.inside import script
from conformance.model.promises import Status

_BY_HAND = "run it by hand: conformance inside --script | sh"


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds --json and --script, which exclude each other."""
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="answer in JSON")
    form.add_argument("--script", action="store_true", help="print the script; run nothing")


def run(options: argparse.Namespace) -> int:
    """Runs the script that looks for a sandbox, or only prints it, and gives the exit status."""
    if options.line:
        raise BadInput(
            "`inside` measures its own process and takes no command after --. "
            "To measure a launch, use `conformance run -- ...`"
        )
    if options.script:
        sys.stdout.write(script())
        return 0
    return _measure(["--json"] if options.json else [])


def _measure(arguments: list[str]) -> int:
    seconds = timeout(120)
    try:
        # Through a pipe of ours, so that a closed output cannot cost the script its status.
        done = subprocess.run(
            ["/bin/sh", "-s", "--", *arguments],
            input=script().encode(),
            stdout=subprocess.PIPE,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise Blocked(
            f"the mounts were not read within {seconds:g} seconds",
            f"look for a network mount that hangs, or allow more time with {VARIABLE}=5",
        ) from None
    except OSError as error:
        raise Blocked(f"/bin/sh cannot be run: {error.strerror}", _BY_HAND) from None
    sys.stdout.write(done.stdout.decode(errors="backslashreplace"))
    if (status := done.returncode) not in {answer.exit_code for answer in Status}:
        raise Blocked(f"the script stopped with status {status} and no answer", _BY_HAND)
    return status
