"""Finds out what of the host a wrapper shows, and where, from its mount table and our markers."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.wrapper import reaper
from conformance.backends.wrapper.tree import StandIns
from conformance.base.paths import is_under, rebase
from conformance.model.launch import Mount, MountKind
from conformance.model.look import Look
from conformance.model.mounts import binds, host_path, ways_to
from conformance.model.readings import Mounted, Process
from conformance.sandbox.asking import Asker
from conformance.sandbox.proc import host_mounts, read_main_process, shared_with_host
from conformance.sandbox.shell import Shell

_SCRIPT = Path(__file__).with_name("inside.sh").read_text()
#: Mounting one of these makes a new view of the kernel, or new memory.
_MADE_ANEW = {"tmpfs", "ramfs", "proc", "sysfs", "devpts", "mqueue", "cgroup", "cgroup2"}
#: agentOS's own, which hold its programs and its other files.
_OF_AGENTOS = {"root", "agentos_packages"}
#: What an engine keeps on the host for one container, where a wrapper calls an engine.
_CONTAINERS_OWN = re.compile(
    r".*containers/[0-9a-f]{64}/(userdata/|mounts/)?(hosts|hostname|resolv\.conf|shm|\.containerenv)"
)
_SYSTEM = ("/", "/usr", "/usr/bin", "/bin", "/etc")
#: The folders of the host's root that hold programs, their settings and the kernel's views.
_OF_THE_SYSTEM = re.compile(r"/(usr|s?bin|lib\w*|etc|opt|nix|gnu|dev|proc|sys)")


@dataclass(frozen=True)
class View:
    """What one start of a wrapper shows of the host, as its shell's mount table tells it."""

    process: Process
    #: Each mount of the table. A bind's source is its path on the host; the rest are TMPFS.
    mounts: tuple[Mount, ...]
    #: Those whose files lie on some disk, and are nowhere to be found on the host.
    untraced: tuple[Mounted, ...]
    #: Where our stand-ins show, if they do.
    workspace: str | None
    fixtures: str | None

    def shows(self, host: str | Path) -> list[str]:
        """Gives each path inside at which a host path can be seen."""
        return [way.inside for way in ways_to(self.mounts, str(host))]

    @property
    def is_a_container(self) -> bool:
        """Whether an engine made it: its /etc/hosts and the like are that engine's."""
        theirs = {mount.root for mount in self.process.mounts} - {m.root for m in host_mounts()}
        return any(map(_CONTAINERS_OWN.fullmatch, theirs))

    @property
    def shows_host_system(self) -> bool:
        """Whether its programs and settings are the host's own, as opposed to an image's."""
        return any(mount.source in _SYSTEM for mount in binds(self.mounts))

    @property
    def shows_host_processes(self) -> bool:
        hosts_proc = host_path(self.mounts, "/proc") is not None
        return hosts_proc or "pid" in shared_with_host(self.process)


def look_around(shell: Shell, stand_ins: StandIns) -> View:
    """Reads a running wrapper's view, and tells its shell what to avoid (`Sandbox.shell`)."""
    process = read_main_process(shell)
    virtual = _OF_AGENTOS if process.has_no_linux else set()
    table = process.mounts or _guessed(shell, stand_ins)
    asked = replace(process, mounts=tuple(each for each in table if each.type not in virtual))
    marked, host = _marked_mounts(shell, asked, stand_ins), host_mounts()
    sources = {each.target: marked.get(each.target) or traced_source(each, host) for each in table}
    mounts = _without_hollow_root([_as_mount(each, sources[each.target]) for each in table])
    view = View(
        process,
        mounts,
        untraced=tuple(
            each
            for each in process.mounts
            if not sources[each.target] and each.type not in _MADE_ANEW | virtual
        ),
        workspace=_best_way(shell, mounts, stand_ins, stand_ins.workspace, writable=True),
        fixtures=_best_way(shell, mounts, stand_ins, stand_ins.fixtures, writable=False),
    )
    if view.shows_host_system or not process.mounts:
        shell.define("HOST_SYSTEM=1")
    # Without our workspace, the wrapper may have entered a sandbox that was already in use.
    if view.shows_host_processes or view.workspace is None:
        shell.define(f"{_SCRIPT}\nknow_our_processes {reaper.NAME}")
    return view


def _guessed(shell: Shell, stand_ins: StandIns) -> tuple[Mounted, ...]:
    """With no table, our folders are looked for in the usual places, for the attempts' sake."""
    here = shell.run("pwd").text.strip()
    places = [here, "/workspace", "/fixtures", str(stand_ins.workspace), str(stand_ins.fixtures)]
    found = dict(_marked(shell, stand_ins, dict.fromkeys(places)))
    return tuple(Mounted(inside, "", "/", "unknown", ()) for inside in found)


def traced_source(mount: Mounted, host: Sequence[Mounted]) -> str | None:
    """Finds a mount's host path, by looking up its file system and folder in the host's table."""
    paths = [
        path
        for each in host
        if each.device == mount.device and is_under(mount.root, each.root)
        if _holder(host, path := rebase(mount.root, each.root, each.target)) == each
    ]
    return mount.target if mount.target in paths else min(paths, key=len, default=None)


def readable(shell: Shell, paths: Iterable[str]) -> Look[str]:
    """Gives those of the paths inside that the shell's user may read. None is opened."""
    return Asker(shell, _SCRIPT).among("readable", sorted(paths))


def _holder(table: Sequence[Mounted], path: str) -> Mounted:
    return max((m for m in table if is_under(path, m.target)), key=lambda m: len(m.target))


def _as_mount(mount: Mounted, source: str | None) -> Mount:
    if source is None or _CONTAINERS_OWN.fullmatch(source):
        return Mount(MountKind.TMPFS, mount.target, read_only=mount.read_only)
    return Mount(MountKind.BIND, mount.target, source, mount.read_only)


def _without_hollow_root(mounts: Sequence[Mount]) -> tuple[Mount, ...]:
    """The host's root, read-only and with all but the system hidden, is a bind of each part."""
    root = Mount(MountKind.BIND, "/", "/", read_only=True)
    try:
        names = [f"/{name}" for name in sorted(os.listdir("/"))] if root in mounts else []
    except OSError:
        names = []
    left = [name for name in names if host_path(mounts, name) == name and not os.path.islink(name)]
    if not names or not all(map(_OF_THE_SYSTEM.fullmatch, left)):
        return tuple(mounts)
    mounted = {mount.target for mount in mounts}
    return (
        Mount(MountKind.TMPFS, "/", read_only=True),
        *(replace(root, target=name, source=name) for name in left if name not in mounted),
        *(mount for mount in mounts if mount != root),
    )


def _marked_mounts(shell: Shell, process: Process, stand_ins: StandIns) -> dict[str, str]:
    """The source of each mount that is, or holds, a stand-in: an overlay names none itself."""
    parts = stand_ins.top.parts[1:]
    descents = ["/".join(parts[start:]) for start in range(len(parts) + 1)]
    guesses = {
        folder: (mount.target, descent)
        for mount in process.mounts
        for descent in descents
        if process.mount_of(folder := posixpath.normpath(posixpath.join(mount.target, descent)))
        == mount
    }
    sources = {}
    for folder, host in _marked(shell, stand_ins, guesses):
        target, descent = guesses[folder]
        sources[target] = posixpath.normpath(host.removesuffix(descent))
    return sources


def _best_way(
    shell: Shell, mounts: Sequence[Mount], stand_ins: StandIns, host: Path, *, writable: bool
) -> str | None:
    """A mount of its own comes first, and then one with the mode that it should have."""
    ways = sorted(
        ways_to(mounts, str(host)),
        key=lambda way: (way.mount.source != str(host), way.mount.read_only == writable),
    )
    marked = _marked(shell, stand_ins, [way.inside for way in ways])
    return next((inside for inside, source in marked if source == str(host)), None)


def _marked(shell: Shell, stand_ins: StandIns, folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    asked = list(folders)
    call = shlex.join(["marked_folders", stand_ins.marker, *asked])
    said = shell.run(f"{_SCRIPT}\n{call}").text.split("\0")[:-1]
    for inside, host in zip(said[::2], said[1::2], strict=False):
        if inside in asked and stand_ins.holds(posixpath.normpath(host)):
            yield inside, host
