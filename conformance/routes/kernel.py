"""Reads the kernel's side of the boundary: its settings, its filter, its limit on memory."""

import ctypes
import errno
import os
import resource
import shlex
import termios
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.look import Look
from conformance.routes.asking import Asker
from conformance.routes.process import Process
from conformance.sandbox.shell import Shell

_CALLS = shlex.quote(Path(__file__).with_name("calls.pl").read_text())
_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_SCRIPT += f"\nrefused_calls() {{ ulimit -c 0; perl -e {_CALLS}; }}"
_CGROUPS = Path("/sys/fs/cgroup")

PUSH_INPUT = "TIOCSTI"
#: Docker and Podman both hide these, or make them read-only, wherever the kernel has them.
HIDDEN = (
    *("/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug"),
    *("/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/firmware"),
)
READ_ONLY = ("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger")
#: Each of these acts on the whole machine, whatever namespaces its writer is in.
_HOST_WIDE = (
    *("/proc/sys/kernel/core_pattern", "/proc/sys/kernel/modprobe", "/proc/sys/vm/drop_caches"),
    *("/proc/sys/fs/file-max", "/proc/sysrq-trigger", "/sys/kernel/uevent_helper"),
    "/sys/power/state",
)
_NO_PERL = Obstacle(
    "what the seccomp filter refuses cannot be tried: that takes `perl`, on x86_64 or aarch64",
    "give the image `perl`",
)


@dataclass(frozen=True)
class Kernel:
    #: The machine's own settings that this user may write.
    writable: Look[str]
    #: Those of HIDDEN and READ_ONLY that are there, masked or not.
    present: Look[str]
    #: The system calls, of those that are tried, that a filter of the sandbox's own refuses.
    refused: Look[str]
    #: In bytes, without those that only come with the machine.
    memory_limits: Look[int]
    #: AppArmor's or SELinux's label for the process.
    labels: Look[str]


def read_kernel(shell: Shell, process: Process) -> Kernel:
    ask = Asker(shell, _SCRIPT)
    memory = ask.items("memory_limits")
    limits = {int(each) for each in memory.found if each.isdecimal()}
    return Kernel(
        writable=ask.among("writable_kernel_settings", _HOST_WIDE),
        present=ask.among("masked_paths", (*HIDDEN, *READ_ONLY)),
        refused=Look((), ()) if process.seccomp == 0 else _refused(ask),
        memory_limits=Look(tuple(sorted(filter(_is_the_sandboxes, limits))), memory.missed),
        labels=ask.items("security_labels"),
    )


def _refused(ask: Asker) -> Look[str]:
    look = ask.items("refused_calls")
    found = tuple(name for name in look.found if name != PUSH_INPUT or _we_may_push_input())
    return Look(found, () if look.complete else (_NO_PERL,))


def _we_may_push_input() -> bool:
    """If not, the filter came with this machine, and the sandbox has none where it really runs."""
    ctypes.CDLL(None, use_errno=True).ioctl(-1, termios.TIOCSTI, 0)
    return ctypes.get_errno() == errno.EBADF


def _is_the_sandboxes(limit: int) -> bool:
    """With no cgroup of its own, a sandbox shows the limit that we ourselves are under."""
    ours = {resource.getrlimit(resource.RLIMIT_AS)[1]}
    for folder in (_CGROUPS, _CGROUPS / "memory", *our_cgroups("memory")):
        ours |= {number_in(folder / name) or 0 for name in ("memory.max", "memory.limit_in_bytes")}
    return limit not in ours and limit < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def our_cgroups(wanted: str) -> Iterator[Path]:
    """The folders of this process's cgroup for one controller, and of those above it."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", wanted):
                for each in (Path(path), *Path(path).parents):
                    yield _CGROUPS / controller / each.relative_to("/")


def number_in(file: Path) -> int | None:
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return None
