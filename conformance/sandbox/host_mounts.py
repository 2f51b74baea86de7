"""Real paths that a launch reaches without naming them: submounts, and volumes that are binds."""

import os
import re
from dataclasses import replace
from pathlib import Path

from conformance.errors import Blocked
from conformance.launch.model import Gap, Launch, Mount, MountKind
from conformance.launch.mounts import with_driver
from conformance.launch.remarks import with_gap
from conformance.paths import is_under, rebase
from conformance.routes.process import Mounted, parse_mounts
from conformance.sandbox.engine import Engine, EngineRefused
from conformance.sandbox.sources import KERNEL_FOLDERS
from conformance.sandbox.view import binds, holder

MOST_SUBMOUNTS = 32


def unmask_volumes(launch: Launch, engine: Engine) -> Launch:
    """A volume that already exists may have been made with a driver, or with `device=`."""
    mounts = []
    for mount in launch.mounts:
        real = _as_made(mount, engine)
        if isinstance(real, Gap):
            launch, real = with_gap(launch, real), mount
        mounts.append(real)
    return replace(launch, mounts=tuple(mounts))


def _as_made(mount: Mount, engine: Engine) -> Mount | Gap:
    if mount.kind is not MountKind.VOLUME or not mount.source or not engine.version:
        return mount
    try:
        made = engine.json("volume", "inspect", "--", mount.source)[0]
    except EngineRefused as error:
        if "no such volume" in error.reason.lower():
            return mount
        raise
    return with_driver(mount, made.get("Driver") or "local", made.get("Options") or {}, None)


def submounts(mounts: tuple[Mount, ...], engine: Engine) -> tuple[Mount, ...]:
    """Each host mount under a source, as a bind of its own with the mode that it would get."""
    carriers = [mount for mount in binds(mounts) if mount.recursive and not mount.planted]
    table = _host_table(engine) if carriers else ()
    found = []
    for carrier in carriers:
        inherits = carrier.read_only and read_only_is_recursive(engine)
        for host in table:
            if host.target == carrier.source or not is_under(host.target, carrier.source):
                continue
            inside = rebase(host.target, carrier.source, carrier.target)
            if holder(mounts, inside) == carrier and os.path.isdir(host.target):
                found.append(Mount(MountKind.BIND, inside, host.target, host.read_only or inherits))
    return tuple(sorted(found, key=lambda mount: mount.read_only)[:MOST_SUBMOUNTS])


def _host_table(engine: Engine) -> list[Mounted]:
    try:
        tables = [Path("/proc/self/mountinfo").read_text(errors="surrogateescape")]
    except OSError:
        return []
    if engine.name == "podman" and engine.rootless:
        # Rootless Podman takes its sources from a mount namespace of its own.
        try:
            tables.append(engine.run("unshare", "cat", "/proc/self/mountinfo"))
        except EngineRefused as error:
            if "remote" not in error.reason:
                raise Blocked(error.reason, error.fix) from None
    mounts = {mount.target: mount for table in tables for mount in parse_mounts(table.split("\n"))}
    return [
        mount
        for target, mount in mounts.items()
        if not any(is_under(target, folder) for folder in KERNEL_FOLDERS)
    ]


def read_only_is_recursive(engine: Engine) -> bool:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:2]]

    recent = numbers(engine.version) >= [25] and numbers(engine.kernel) >= [5, 12]
    return engine.name == "docker" and recent
