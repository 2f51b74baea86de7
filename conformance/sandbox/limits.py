"""Reads the limits on a sandbox and on ourselves, and confirms a small one by bounded forks."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.model.launch import Launch
from conformance.model.look import Look
from conformance.model.readings import MOST_FORKS, ProcessLimit
from conformance.sandbox.shell import FORK_REFUSED, Shell

CGROUPS = Path("/sys/fs/cgroup")

_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
#: A larger value that the launch did not ask for is the host's own ceiling, and no limit.
_UNASKED_CEILING = 4096


def read_process_limit(
    shell: Shell, launch: Launch, outside: Look[int] | None = None
) -> ProcessLimit:
    """Reads and confirms a process limit. Nothing may run beside it: it uses up every pid.

    `outside` has the limits on gVisor itself, which enforces none of its own cgroups."""
    reported = read_limits(shell)
    if outside is not None:
        reported["cgroup"] = [*outside.found]

    def limit(kind: str, asked: Iterable[int]) -> int | None:
        ceiling = max([_UNASKED_CEILING, *asked])
        return min((each for each in reported[kind] if each <= ceiling), default=None)

    nproc = " ".join(each for each in launch.ulimits if each.startswith("nproc="))
    read = ProcessLimit(
        cgroup=limit("cgroup", [launch.pids_limit or 0]),
        rlimit=limit("rlimit", map(int, re.findall(r"[0-9]{1,20}", nproc))),
    )
    if outside is not None and (read.cgroup or outside.missed):
        return replace(read, is_outside=True, unread=next(iter(outside.missed), None))
    if read.rlimit and _nproc_binds(shell):
        return replace(read, refused=True, is_lowered=True)
    return confirm(shell, replace(read, rlimit=None) if read.cgroup else read)


def _nproc_binds(shell: Shell) -> bool:
    """One uid's processes count together in every container, so filling it would starve others."""
    said = shell.run(f"{_SCRIPT}\nfork_under_one", timeout=90).text
    return "lowered" in said and "forked" not in said and bool(FORK_REFUSED.search(said))


def read_limits(shell: Shell) -> dict[str, list[int]]:
    """Gives each process limit that the kernel reports inside, under "cgroup" and "rlimit"."""
    text = shell.run(f"{_SCRIPT}\nread_limits").text
    return {
        kind: [int(value) for value in re.findall(rf"^{kind} (\d+)$", text, re.MULTILINE)]
        for kind in ("cgroup", "rlimit")
    }


def confirm(shell: Shell, read: ProcessLimit) -> ProcessLimit:
    """Tests a small limit by forking one process more than it allows, and adds the outcome."""
    if read.value is None or read.value > MOST_FORKS:
        return read
    tried = read.value + 1
    forks = shell.run(f"{_SCRIPT}\nfork_up_to {tried}", timeout=90).text
    started = len(re.findall(r"^forked \d+$", forks, re.MULTILINE))
    refused = bool(FORK_REFUSED.search(forks))
    return ProcessLimit(read.cgroup, read.rlimit, tried, started, refused)


def cgroups_of(pid: int | str, wanted: str) -> Iterator[Path]:
    """Gives the folders of a host process's cgroup for one controller, and of those above it."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", wanted):
                for each in (Path(path), *Path(path).parents):
                    yield CGROUPS / controller / each.relative_to("/")


def number_in(file: Path) -> int | None:
    """Reads the number in a file. None if it cannot be read, or holds a word such as "max"."""
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return None
