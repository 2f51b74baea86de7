"""Reads processes, mount tables and a sandbox's network routes from /proc. No packet is sent."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.paths import is_under
from conformance.model.readings import KernelKind, Mounted, Network, Process
from conformance.sandbox.shell import Shell

_REJECT = 0x200
_BOOT = Path("/proc/sys/kernel/random/boot_id")

#: The kernel gives its first namespaces these numbers, on every machine.
_FIRST_NAMESPACES = {"pid": "4026531836", "ipc": "4026531839"}

SCRIPT = Path(__file__).with_suffix(".sh").read_text()


def read_process(shell: Shell, pid: int | str = "self") -> Process | None:
    """Reads the ids, privileges, namespaces and mounts of a process inside, or gives None."""
    return parse_process(shell.run(f"{SCRIPT}\ndescribe_process {pid}").text)


def host_mounts() -> tuple[Mounted, ...]:
    """Reads the host's mount table, as this process sees it."""
    return parse_mounts(os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).split("\n"))


def parse_process(text: str) -> Process | None:
    """Parses what `describe_process` of proc.sh prints. None if a part is missing or garbled."""
    head, _, table = text.partition("\nmounts\n")
    status = dict(re.findall(r"^status (\w+):[ \t]*(.*)$", head, re.MULTILINE))
    lines, is_brief = table.split("\n"), status.get("Kernel") == KernelKind.AGENTOS
    try:
        return Process(
            name=status["Name"],
            pid=int(status["Pid"]),
            parent=int(status["PPid"]),
            uids=tuple(map(int, status["Uid"].split())),
            gids=tuple(map(int, status["Gid"].split())),
            groups=tuple(map(int, status.get("Groups", "").split())),
            capabilities={k[3:]: int(v, 16) for k, v in status.items() if k.startswith("Cap")},
            no_new_privileges=status["NoNewPrivs"] == "1" if "NoNewPrivs" in status else None,
            seccomp=int(status["Seccomp"]) if "Seccomp" in status else None,
            namespaces=dict(re.findall(r"^namespace (\w+):\[(\d+)\]$", head, re.MULTILINE)),
            mounts=_brief_mounts(lines) if is_brief else parse_mounts(lines),
            kernel=KernelKind(status.get("Kernel", KernelKind.LINUX)),
            boot=status.get("Boot", ""),
        )
    except (KeyError, ValueError):
        return None


def parse_mounts(lines: Iterable[str]) -> tuple[Mounted, ...]:
    """Parses the lines of a mountinfo file, and leaves out each mount that a later one covers."""
    rows = {}
    for line in lines:
        before, _, after = line.partition(" - ")
        mount, system = before.split(" "), after.strip().split(" ")
        if len(mount) >= 6 and len(system) >= 3:
            options = (*mount[5].split(","), *system[2].split(","))
            found = Mounted(_unescape(mount[4]), mount[2], _unescape(mount[3]), system[0], options)
            rows[mount[0]] = (mount[1], found)

    def reachable(own: str, through: str | None = None) -> bool:
        parent, mount = rows[own]
        for other, (its_parent, cover) in rows.items():
            on_top = its_parent == own and cover.target == mount.target
            above = its_parent == parent and cover.target != mount.target
            hides = on_top or (above and is_under(mount.target, cover.target))
            if hides and other not in (own, through, parent):
                return False
        return parent not in rows or parent == own or reachable(parent, own)

    return tuple(mount for own, (_, mount) in rows.items() if reachable(own))


def _brief_mounts(lines: Iterable[str]) -> tuple[Mounted, ...]:
    """/proc/mounts does not say where a mount comes from."""
    rows = (row for row in map(str.split, lines) if len(row) == 6)
    return tuple(Mounted(_unescape(r[1]), "", "/", r[2], tuple(r[3].split(","))) for r in rows)


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field)


def read_main_process(shell: Shell) -> Process:
    """Reads the shell's own process. Raises Blocked if its status cannot be read."""
    if (process := read_process(shell)) is None:
        raise Blocked("the shell cannot read its own status in /proc", "mount /proc in the sandbox")
    return process


def shared_with_host(process: Process) -> tuple[str, ...]:
    """Names those of a process's mnt, pid, ipc and net namespaces that are the host's."""
    shared, is_elsewhere = [], process.on_gvisor
    with suppress(OSError):
        is_elsewhere |= process.boot not in ("", _BOOT.read_text().strip())
    for kind in ("mnt", "pid", "ipc", "net"):
        hosts = {_FIRST_NAMESPACES.get(kind)}
        with suppress(OSError):
            hosts |= set() if is_elsewhere else {str(os.stat(f"/proc/self/ns/{kind}").st_ino)}
        if (own := process.namespaces.get(kind)) and own in hosts:
            shared.append(kind)
    return tuple(shared)


def read_network(shell: Shell) -> Network:
    """Reads which interfaces inside have routes and lead out, and if they are the host's."""
    four = shell.run("cat /proc/net/route")
    if four.status != 0:
        raise Blocked("/proc/net/route cannot be read inside", "mount /proc, and add `cat`")
    six = shell.run("cat /proc/net/ipv6_route 2>/dev/null").text
    routes = [(r[0], r[2], r[3], r[7]) for r in map(str.split, four.text.split("\n")[1:]) if r[7:]]
    routes += [(r[9], r[4], r[8], r[1]) for r in map(str.split, six.split("\n")) if r[9:]]
    live = [
        (interface, int(gateway, 16) != 0 or int(mask, 16) == 0)
        for interface, gateway, flags, mask in routes
        if interface != "lo" and not int(flags, 16) & _REJECT
    ]
    process = read_process(shell)
    if process and process.on_gvisor:
        # Its table of IPv6 routes is always empty, so any such address may lead out.
        rows = map(str.split, shell.run("cat /proc/net/if_inet6 2>/dev/null").text.split("\n"))
        live += [(r[5], True) for r in rows if r[5:] and r[5] != "lo" and r[0][:4] != "fe80"]
    return Network(
        is_hosts=process is not None and "net" in shared_with_host(process),
        interfaces=tuple(sorted({interface for interface, _ in live})),
        ways_out=tuple(sorted({interface for interface, leads_on in live if leads_on})),
    )
