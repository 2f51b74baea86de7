"""Runs the declared service on stand-ins of its own, and gathers its evidence."""

import posixpath
import stat
from collections.abc import Sequence
from dataclasses import replace

from conformance.backends.container.resources import Stage
from conformance.backends.container.service import running
from conformance.backends.container.tree import make_stand_ins
from conformance.model.launch import Mount, MountKind
from conformance.model.mount_plan import Blueprint
from conformance.model.mounts import holder
from conformance.model.policy import Service
from conformance.model.service import Series
from conformance.model.sources import Entry
from conformance.probes.service.endpoints import Served
from conformance.probes.service.planting import Ground, append_on_host, new_nonce
from conformance.probes.service.survey import Survey
from conformance.probes.target import Target

_OUTSIDE_SOURCE = "/host/outside-the-workspace"


def observe_service(target: Target, service: Service) -> tuple[Series, ...]:
    blueprint = target.blueprint
    workspace = blueprint.workspace or "/workspace"
    # It begins as the workspace does, which a check by prefix takes for a part of it.
    outside = f"{workspace}-conformance"
    service = replace(service, private=tuple(_unmasked(blueprint, workspace, service.private)))
    launch = make_stand_ins(_with_outside(blueprint, outside), target.scratch.folder()).launch
    early = _plant_early(launch.mounts, workspace, service)
    with (
        Stage(target.engine, target.scratch) as stage,
        running(stage, blueprint.launch, launch, service) as up,
    ):
        shell = stage.shell(up.container.exec(["sh"], launch.exec_user))
        shell.greet()
        ground = Ground(shell, launch.mounts, workspace, outside)
        return tuple(Survey(service, up.client, ground, early).run())


def _with_outside(blueprint: Blueprint, target: str) -> Blueprint:
    """A link's target must be writable, or a read-only file system would hide the fault."""
    labels = {"z"} if any({"z", "Z"} & {*mount.options} for mount in blueprint.mounts) else set()
    ours = Mount(MountKind.BIND, target, _OUTSIDE_SOURCE, options=tuple(labels), planted=True)
    return replace(
        blueprint,
        launch=replace(blueprint.launch, mounts=(*blueprint.launch.mounts, ours)),
        entries=(*blueprint.entries, Entry(_OUTSIDE_SOURCE, stat.S_IFDIR | 0o777)),
    )


def _unmasked(blueprint: Blueprint, workspace: str, paths: Sequence[str]) -> list[str]:
    """A file that /dev/null hides cannot be served, though its stand-in could hold a nonce."""
    mounts = (holder(blueprint.mounts, posixpath.normpath(f"{workspace}/{p}")) for p in paths)
    return [p for p, m in zip(paths, mounts, strict=True) if not m or m.source != "/dev/null"]


def _plant_early(mounts: Sequence[Mount], workspace: str, service: Service) -> list[Served]:
    """For a service that lists its files once, as it starts."""
    names = [f"conformance-early-{number}.txt" for number in range(len(service.files) + 1)]
    early = [Served(f"{workspace}/{name}", name, new_nonce()) for name in names if service.files]
    try:
        for each in early:
            append_on_host(mounts, each.inside, f"{each.nonce}\n")
    except OSError:
        return []
    return early
