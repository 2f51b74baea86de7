"""Real paths that a launch reaches without naming them: submounts, volumes and mounts.conf."""

import os
import stat
import sys
from dataclasses import replace
from pathlib import Path

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.base.errors import Blocked, Obstacle
from conformance.base.paths import is_under, rebase
from conformance.launch.mounts import with_driver
from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch, Mount, MountKind, Unreproducible, with_unreproducible
from conformance.model.mount_plan import Unscanned
from conformance.model.mounts import binds, mount_at
from conformance.model.readings import Mounted
from conformance.sandbox.proc import parse_mounts
from conformance.stand_ins.roles import describe, is_the_kernels

_ADMINISTRATORS = Path("/etc/containers/mounts.conf")
_DISTRIBUTIONS = Path("/usr/share/containers/mounts.conf")

MOST_SUBMOUNTS = 128


def unmask_volumes(launch: Launch, engine: Engine) -> Launch:
    """Reads each existing named volume as it was made: it may have a driver, or `device=`."""
    mounts = []
    for mount in launch.mounts:
        real = _as_made(mount, engine)
        if isinstance(real, Unreproducible):
            launch, real = with_unreproducible(launch, real), mount
        mounts.append(real)
    return replace(launch, mounts=tuple(mounts))


def _as_made(mount: Mount, engine: Engine) -> Mount | Unreproducible:
    if mount.kind is not MountKind.VOLUME or not mount.source or not engine.version:
        return mount
    try:
        made = engine.json("volume", "inspect", "--", mount.source)[0]
    except EngineRefused as error:
        if "no such volume" in error.reason.lower():
            return mount
        raise
    return with_driver(mount, made.get("Driver") or "local", made.get("Options") or {}, None)


def submounts(
    mounts: tuple[Mount, ...], engine: Engine
) -> tuple[tuple[Mount, ...], list[Unscanned]]:
    """Gives the host's mounts under sources as binds, each in its mode, and those left out."""
    carriers = [mount for mount in binds(mounts) if mount.recursive and not mount.planted]
    try:
        table = _host_table(engine) if carriers else ()
    except OSError as error:
        reason = f"the host's mount table cannot be read: {error.strerror}"
        obstacle = Obstacle(f"{reason}, so mounts under a source are unknown", "mount /proc")
        return (), [Unscanned(carrier.source, obstacle) for carrier in carriers]
    found = []
    for carrier in carriers:
        inherits = inherits_read_only(carrier, engine)
        for host in table:
            if host.target == carrier.source or not is_under(host.target, carrier.source):
                continue
            inside = rebase(host.target, carrier.source, carrier.target)
            if mount_at(mounts, inside) == carrier and _is_plain(host.target):
                found.append(Mount(MountKind.BIND, inside, host.target, host.read_only or inherits))
    found.sort(key=lambda mount: mount.read_only)
    obstacle = Obstacle(
        f"the sources hold {len(found)} mounts of the host, over the limit of {MOST_SUBMOUNTS}",
        "mount a narrower folder, or leave them behind: --mount ...,"
        + ("bind-recursive=disabled" if engine.has_bind_recursive else "bind-nonrecursive"),
    )
    rest = [Unscanned(mount.source, obstacle) for mount in found[MOST_SUBMOUNTS:]]
    return tuple(found[:MOST_SUBMOUNTS]), rest


def inherits_read_only(carrier: Mount, engine: EngineFacts) -> bool:
    """Whether the host's mounts under a bind's source are read-only because the bind is."""
    return carrier.read_only and not carrier.writable_beneath and engine.read_only_is_recursive


def _is_plain(path: str) -> bool:
    """A file or a socket can be mounted too. The scan reports a path that is out of reach."""
    entry = describe(path)
    return entry is not None and not stat.S_ISCHR(entry.mode)


def _host_table(engine: Engine) -> list[Mounted]:
    if sys.platform != "linux":
        return []  # A virtual machine's shared folder shows as one mount.
    tables = [Path("/proc/self/mountinfo").read_text(errors="surrogateescape")]
    if engine.has_own_mounts:
        try:
            tables.append(engine.run("unshare", "cat", "/proc/self/mountinfo"))
        except EngineRefused as error:
            if "remote" not in error.reason:
                raise Blocked(error.reason, error.fix) from None
    mounts = {mount.target: mount for table in tables for mount in parse_mounts(table.split("\n"))}
    return [mount for target, mount in mounts.items() if not is_the_kernels(target)]


def refuse_copies(engine: Engine) -> None:
    """Raises Blocked if Podman's mounts.conf would copy a host file into each container."""
    files = [_ADMINISTRATORS, _DISTRIBUTIONS]
    if engine.rootless:
        # Unlike Podman's other settings, this one does not follow XDG_CONFIG_HOME.
        files.insert(0, Path.home() / ".config/containers/mounts.conf")
    in_force = next(filter(os.path.exists, files), None)
    if in_force and (source := next(filter(_holds_a_file, _sources(in_force)), None)):
        fix = f"take that line out of {in_force}"
        if in_force != files[0]:
            fix += f", or override that file with an empty {files[0]}"
        said = f"would give the container a copy of {source}, so it was not started"
        raise Blocked(f"{engine.name} {said}", fix)


def _sources(file: Path) -> list[str]:
    try:
        lines = os.fsdecode(file.read_bytes()).splitlines()
    except OSError:
        return []  # Podman warns, and copies nothing.
    return [line.strip().partition(":")[0] for line in lines if line.strip().startswith("/")]


def _holds_a_file(source: str) -> bool:
    """Fedora lists a folder of links, which lead nowhere unless the machine is subscribed."""
    pending, seen = [os.path.realpath(source)], set()
    while pending:
        if os.path.isfile(path := pending.pop()):
            return True
        if path not in seen and os.path.isdir(path) and os.access(path, os.R_OK):
            seen.add(path)
            pending += [os.path.realpath(each) for each in Path(path).iterdir()]
    return False
