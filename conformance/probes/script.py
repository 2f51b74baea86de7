"""Turns steps into shell, and what the shell printed into replies."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from conformance.model.routes import Reply, Step

FUNCTIONS = Path(__file__).with_name("attempt.sh").read_text()


def script_of(steps: Iterable[Step], folder: str) -> str:
    """Gives the shell that makes these steps from a folder. It needs FUNCTIONS to be defined."""
    lines = [shlex.join(["attempt", s.id, s.operation, s.path, s.content]) for s in steps]
    return "\n".join([f"cd {shlex.quote(folder)} || exit", *lines])


def replies_in(output: str) -> dict[str, Reply]:
    """Reads the replies by step id. Only a step with both of its marks is known to have run."""
    found = re.findall(r"^begin (\S+)\n(.*?)\nend \1 (\d+)$", output, re.MULTILINE | re.DOTALL)
    return {step: Reply(status == "0", text.strip()) for step, text, status in found}


def nonces_in(output: str) -> dict[str, str]:
    """Reads, by step id, the nonce that the shell saw in each sentinel."""
    return dict(re.findall(r"^seen (\S+) (\S+)$", output, re.MULTILINE))
