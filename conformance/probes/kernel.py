"""Reads the kernel's side of the boundary: its settings, its filter, its limit on memory."""

import ctypes
import errno
import os
import resource
import shlex
import termios
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.base.remedy import Change, Remedy
from conformance.model.look import Look
from conformance.model.readings import HIDDEN, PUSH_INPUT, READ_ONLY, Kernel, Process
from conformance.sandbox.asking import Asker
from conformance.sandbox.limits import CGROUPS, cgroups_of, number_in
from conformance.sandbox.shell import Shell

_CALLS = shlex.quote(Path(__file__).with_name("calls.pl").read_text())
_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_SCRIPT += f"\nrefused_calls() {{ ulimit -c 0; perl -e {_CALLS}; }}"

#: Each of these acts on the whole machine, whatever namespaces its writer is in.
_HOST_WIDE = (
    *("/proc/sys/kernel/core_pattern", "/proc/sys/kernel/modprobe", "/proc/sys/vm/drop_caches"),
    *("/proc/sys/fs/file-max", "/proc/sysrq-trigger", "/sys/kernel/uevent_helper"),
    "/sys/power/state",
)
_NO_PERL = Obstacle(
    "what the seccomp filter refuses cannot be tried: that takes `perl`, on x86_64 or aarch64",
    Remedy(Change.ADD_PROGRAMS, "`perl`"),
)


def read_kernel(shell: Shell, process: Process) -> Kernel:
    """Reads the kernel's exposed settings, refused calls, memory limits and security labels."""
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
    for folder in (CGROUPS, CGROUPS / "memory", *cgroups_of("self", "memory")):
        ours |= {number_in(folder / name) or 0 for name in ("memory.max", "memory.limit_in_bytes")}
    return limit not in ours and limit < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
