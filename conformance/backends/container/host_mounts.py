"""Real paths that a launch reaches without naming them: submounts, and volumes that are binds."""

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
from conformance.model.mounts import binds, mount_at
from conformance.model.process import Mounted
from conformance.model.sources import Unscanned
from conformance.sandbox.proc import parse_mounts
from conformance.stand_ins.roles import describe, is_the_kernels

MOST_SUBMOUNTS = 128


def unmask_volumes(launch: Launch, engine: Engine) -> Launch:
    """A volume that already exists may have been made with a driver, or with `device=`."""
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
    """Each host mount under a source, as a bind with the mode that it would get, and the rest."""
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
        "mount a narrower folder, or leave them behind: --mount ...,bind-recursive=disabled "
        "(bind-nonrecursive on Podman, and before Docker 25)",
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
