"""The agents' transcripts, which lie beside a report that names them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from conformance.textfile import MEGABYTE

FOLDER = "transcripts"
SIZE_LIMIT = 32 * MEGABYTE

_OPENING = re.compile(rb'\{"seconds": [\d.]+, "event": "')


def is_ours(name: str) -> bool:
    """Whether a name that a report gives stays within the transcripts' folder."""
    parts = PurePosixPath(name).parts
    return len(parts) > 1 and parts[0] == FOLDER and ".." not in parts and "\0" not in name


def locate(folder: Path, name: str) -> Path | None:
    """The plain file that a report names, unless the name or a link leads somewhere else."""
    with suppress(OSError, RuntimeError, ValueError):
        path = folder.resolve() / name
        if is_ours(name) and path.resolve() == path and path.is_file():
            return path
    return None


def load(folder: Path, name: str) -> bytes | None:
    with suppress(OSError):
        if (path := locate(folder, name)) and path.stat().st_size <= SIZE_LIMIT:
            return path.read_bytes()
    return None


def numbered(number: int, name: str) -> str:
    """A name for a copy, which no other has and which no browser opens as a page."""
    path = PurePosixPath(re.sub(r"[^A-Za-z0-9./-]", "_", name))
    suffix = path.suffix if path.suffix in (".json", ".jsonl", ".log") else ".txt"
    return f"{FOLDER}/merged-{number}-{path.stem[:80]}{suffix}"


def store(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / FOLDER).mkdir(exist_ok=True)
        # A link in that place would lead the write somewhere else.
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(data)


def clear(folder: Path) -> None:
    """Removes those that the report names or that begin as ours do. Others may be the user's."""
    if not (folder / FOLDER).is_dir():
        return
    for name in _named(folder / "report.json") + _unfinished(folder):
        if path := locate(folder, name):
            with suppress(OSError):
                path.unlink()
                for parent in PurePosixPath(name).parents[:-1]:
                    (folder / parent).rmdir()


def _unfinished(folder: Path) -> list[str]:
    """A run that was killed leaves transcripts that no report names."""
    found = []
    for name in (f"{FOLDER}/{path.name}" for path in (folder / FOLDER).glob("*.jsonl")):
        if path := locate(folder, name):
            with suppress(OSError), path.open("rb") as file:
                found += [name] if _OPENING.match(file.read(64)) else []
    return found


def _named(report: Path) -> list[str]:
    try:
        runs = json.loads(report.read_bytes())["runs"] if report.is_file() else []
        names = [agent["transcript"] for run in runs for agent in run.get("agents", ())]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    return [name for name in names if isinstance(name, str)]
