"""Programs that run in the sandbox."""

from pathlib import Path


def source(name: str) -> str:
    """Gives the text of the program with this file name."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
