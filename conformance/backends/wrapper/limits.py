"""A wrapper's own process limit. One that it inherits is shared with the user's other processes."""

import math
import os
import resource
from contextlib import suppress
from pathlib import Path

from conformance.model.readings import ProcessLimit
from conformance.sandbox.limits import CGROUPS, cgroups_of, confirm, number_in, read_limits
from conformance.sandbox.shell import Shell

#: Processes that a fork test leaves to everything else that the user runs.
_MARGIN = 128


def read_own_limit(shell: Shell) -> ProcessLimit:
    """Reads the process limit that the wrapper set, and confirms it if our own leaves room."""
    inside = read_limits(shell)
    hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    inherited = {number_in(folder / "pids.max") for folder in (CGROUPS, CGROUPS / "pids")}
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
    for folder in cgroups_of("self", "pids"):
        if most := number_in(folder / "pids.max"):
            rooms.append(most - (number_in(folder / "pids.current") or 0))
    return min(rooms)


def _users_tasks() -> int:
    count = 0
    for tasks in Path("/proc").glob("[0-9]*/task"):
        with suppress(OSError):
            count += len(os.listdir(tasks)) if tasks.stat().st_uid == os.getuid() else 0
    return count
