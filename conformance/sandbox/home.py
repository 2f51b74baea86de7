"""Reads where a sandbox's HOME is, and what a change to the launch must keep of it."""

from pathlib import Path

from conformance.model.work import Home
from conformance.sandbox.asking import Asker
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()


def read_home(shell: Shell) -> Home | None:
    """Describes the shell's HOME. None where the look did not finish."""
    look = Asker(shell, _SCRIPT).items("describe_home")
    if not look.complete or not look.found:
        return None
    path, *traits = look.found
    return Home(path.rstrip("/") or "/", "writable" in traits, "own" in traits, "filled" in traits)
