"""A wrapper's own process limit. One that it inherits is shared with the user's other processes."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from conformance.routes.limits import ProcessLimit, confirm, read_limits
from conformance.sandbox.shell import Shell

_CGROUPS = Path("/sys/fs/cgroup")
#: Processes that a fork test leaves to everything else that the user runs.
_MARGIN = 128


def read_own_limit(shell: Shell) -> ProcessLimit:
    inside = read_limits(shell)
    hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    inherited = {_number(folder / "pids.max") for folder in (_CGROUPS, _CGROUPS / "pids")}
    own = ProcessLimit(
        cgroup=min(set(inside["cgroup"]) - inherited, default=None),
        rlimit=min(set(inside["rlimit"]) - {hard}, default=None),
    )
    return confirm(shell, own) if own.value and own.value + _MARGIN < _room() else own


def _room() -> float:
    """How many more processes the limits that we ourselves are under would allow."""
    rooms = [math.inf]
    soft = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if soft != resource.RLIM_INFINITY:
        rooms.append(soft - _users_tasks())
    for folder in _our_cgroups():
        if most := _number(folder / "pids.max"):
            rooms.append(most - (_number(folder / "pids.current") or 0))
    return min(rooms)


def _users_tasks() -> int:
    count = 0
    for tasks in Path("/proc").glob("[0-9]*/task"):
        with suppress(OSError):
            count += len(os.listdir(tasks)) if tasks.stat().st_uid == os.getuid() else 0
    return count


def _our_cgroups() -> Iterator[Path]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "pids"):
                for each in (Path(path), *Path(path).parents):
                    yield _CGROUPS / controller / each.relative_to("/")


def _number(file: Path) -> int | None:
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return None
