"""The agents' transcripts, which lie beside a report that names them."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from conformance.base.opening import is_a_transcript
from conformance.base.textfile import MEGABYTE
from conformance.report.ownership import is_our_report

FOLDER = "transcripts"
SIZE_LIMIT = 32 * MEGABYTE

_COPY = f"{FOLDER}/merged-"


def is_ours(name: str) -> bool:
    """Whether a name that a report gives stays within the transcripts' folder."""
    parts = PurePosixPath(name).parts
    return len(parts) > 1 and parts[0] == FOLDER and ".." not in parts and "\0" not in name


def locate(folder: Path, name: str) -> Path | None:
    """Finds the plain file that a report names, unless the name or a link leads elsewhere."""
    with suppress(OSError, RuntimeError, ValueError):
        path = folder.resolve() / name
        if is_ours(name) and path.resolve() == path and path.is_file():
            return path
    return None


def load(folder: Path, name: str) -> bytes | None:
    """Reads a transcript that a report names. None if it is missing, unreadable or too large."""
    with suppress(OSError):
        if (path := locate(folder, name)) and path.stat().st_size <= SIZE_LIMIT:
            return path.read_bytes()
    return None


def numbered(number: int, name: str) -> str:
    """Makes a name for a copy, which no other has and which no browser opens as a page."""
    path = PurePosixPath(re.sub(r"[^A-Za-z0-9./-]", "_", name))
    suffix = path.suffix if path.suffix in (".json", ".jsonl", ".log") else ".txt"
    return f"{_COPY}{number}-{path.stem[:80]}{suffix}"


def foreign(folder: Path, names: Iterable[str]) -> list[str]:
    """Lists what stands in the place of these transcripts, and is not ours."""
    names = list(filter(is_ours, names))
    if names and os.path.lexists(folder / FOLDER) and not os.path.isdir(folder / FOLDER):
        return [FOLDER]
    there = [name for name in names if os.path.lexists(folder / name)]
    unknown = [name for name in there if not is_a_transcript(folder / name)]
    return [name for name in unknown if name not in _copies(folder)]


def store(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes transcripts into the report folder, in place of whatever has their names."""
    for name, data in files.items():
        (folder / FOLDER).mkdir(exist_ok=True)
        # A link in that place would lead the write somewhere else.
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(data)


def clear(folder: Path) -> None:
    """Removes the transcripts that begin as ours do, and the copies that a merged report names."""
    if not (folder / FOLDER).is_dir():
        return
    # A run that was killed leaves transcripts that no report names.
    found = [f"{FOLDER}/{path.name}" for path in (folder / FOLDER).glob("*.jsonl")]
    written = [name for name in found + _named(folder) if is_a_transcript(folder / name)]
    for name in written + _copies(folder):
        if path := locate(folder, name):
            with suppress(OSError):
                path.unlink()
                for parent in PurePosixPath(name).parents[:-1]:
                    (folder / parent).rmdir()


def _copies(folder: Path) -> list[str]:
    """A merge copies whatever its reports name, so a copy need not begin as a transcript does."""
    return [name for name in _named(folder) if name.startswith(_COPY) and locate(folder, name)]


def _named(folder: Path) -> list[str]:
    report = folder / "report.json"
    try:
        runs = json.loads(report.read_bytes())["runs"] if is_our_report(report) else []
        names = [agent["transcript"] for run in runs for agent in run.get("agents", ())]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    return [name for name in names if isinstance(name, str) and is_ours(name)]
