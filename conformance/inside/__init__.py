"""Joins the parts of the shell script that says whether its own process is sandboxed."""

from pathlib import Path

_PARTS = ("start", "text", "readings", "layers", "mounts", "judge", "oddities", "show", "main")


def definitions() -> str:
    """Gives the script without its last line, which starts it."""
    folder = Path(__file__).parent
    return "\n".join((folder / f"{part}.sh").read_text(encoding="ascii") for part in _PARTS)


def script() -> str:
    """Gives the whole script, ready for `sh` to run."""
    return definitions() + '\nmain "$@"\n'
