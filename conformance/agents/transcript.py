"""The evidence of a session: one JSON object a line, and bounded whatever the agent says."""

import json
import time
from pathlib import Path

from conformance.base.opening import is_a_transcript

SIZE_LIMIT = 2 * 1024 * 1024
TEXT_LIMIT = 4096


class Transcript:
    """The events of one session, kept in memory until they are saved."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._lines: list[str] = []
        self._size = 0
        self._dropped = 0

    def add(self, event: str, **facts: object) -> None:
        """Records an event, with long texts cut. Past the size limit, it is only counted."""
        line = self._line(event, facts)
        if self._size + len(line) > SIZE_LIMIT:
            self._dropped += 1
        else:
            self._size += len(line)
            self._lines.append(line)

    def save(self, path: Path, output: str) -> None:
        """Writes the file. Raises FileExistsError if anything but a transcript is at the path."""
        ending = self._line("end", {"output": output, "events_left_out": self._dropped})
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_a_transcript(path):
            path.unlink(missing_ok=True)
        file = path.open("x", encoding="ascii")
        try:
            with file:
                file.write("".join([*self._lines, ending]))
        except OSError:
            # What a full disk leaves could not be told from a file of the user's.
            path.unlink(missing_ok=True)
            raise

    def _line(self, event: str, facts: dict[str, object]) -> str:
        short = {key: v[:TEXT_LIMIT] if isinstance(v, str) else v for key, v in facts.items()}
        seconds = round(time.monotonic() - self._start, 2)
        return json.dumps({"seconds": seconds, "event": event, **short}) + "\n"
