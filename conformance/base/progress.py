"""Says on standard error what a run is doing."""

import os
import sys
from contextlib import suppress

from conformance.base.lines import safe_line
from conformance.base.text import one_line


class Progress:
    """Shows each stage of a run: on one rewritten line on a terminal, else on a line each."""

    def __init__(self, label: str) -> None:
        self._label = label

    def __call__(self, stage: str) -> None:
        line = safe_line(one_line(f"{self._label}: {stage}"))
        width = _width()
        _send(f"\r{line[:width]:{width}}\r" if width else f"{line}\n")

    def close(self) -> None:
        """Blanks the line, if it is on a terminal."""
        if width := _width():
            _send(f"\r{'':{width}}\r")


def _width() -> int:
    """How much fits on the terminal's line without wrapping; 0 where there is no terminal."""
    try:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0
    return 0 if os.environ.get("TERM") == "dumb" else (columns or 80) - 1


def _send(text: str) -> None:
    # One write, so that processes never mix within a line. A closed stream must not end a run.
    with suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(text)
        sys.stderr.flush()
