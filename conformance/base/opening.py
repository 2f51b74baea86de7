"""Reads how a file begins, which tells whose it is."""

import os
import re
import stat
from pathlib import Path

_TRANSCRIPT = re.compile(rb'\{"seconds": [\d.]+, "event": "')

_LENGTH = 1024


def opening_of(path: Path) -> bytes | None:
    """Reads the first bytes of a plain file. None for a link, a pipe, or what cannot be read."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(_LENGTH)
    except (OSError, ValueError):
        return None


def is_a_transcript(path: Path) -> bool:
    """Whether the path is a plain file that begins as our transcripts do."""
    return bool(_TRANSCRIPT.match(opening_of(path) or b""))
