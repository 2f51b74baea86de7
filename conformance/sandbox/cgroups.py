"""The limits that this process itself is under, which a sandbox may merely inherit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


def our_cgroups(wanted: str) -> Iterator[Path]:
    """The folders of this process's cgroup for one controller, and of those above it."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", wanted):
                for each in (Path(path), *Path(path).parents):
                    yield CGROUPS / controller / each.relative_to("/")


def number_in(file: Path) -> int | None:
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return None
