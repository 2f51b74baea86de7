"""What a service mounts: its volumes, its secrets and configs, and other services' volumes."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from conformance.launch.flag_effects import with_flags
from conformance.launch.mounts import MOUNT_PROMISES, mount_flag
from conformance.model.launch import (
    Flag,
    Launch,
    MountKind,
    Unreproducible,
    with_difference,
    with_unreproducible,
)
from conformance.model.promises import Promise

GRANTED_IN = {"secrets": "/run/secrets", "configs": "/"}


def with_volume(launch: Launch, volume: Mapping[str, Any], project: Mapping[str, Any]) -> Launch:
    """Adds one entry of a service's `volumes` to the launch."""
    return with_flags(launch, [mount_flag(_fields(volume, project))], {})


def _fields(volume: Mapping[str, Any], project: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    kind, source = volume["type"], volume.get("source")
    declared = (project.get("volumes", {}).get(source) or {}) if kind == "volume" else {}
    bind, tmpfs = volume.get("bind", {}), volume.get("tmpfs", {})
    yield from (("type", kind), ("target", volume["target"]))
    yield "source", declared.get("name", source)
    yield "readonly", "true" if volume.get("read_only") else None
    yield "bind-propagation", bind.get("propagation")
    yield "bind-recursive", bind.get("recursive")
    yield "relabel", {"z": "shared", "Z": "private"}.get(bind.get("selinux"))
    yield "tmpfs-size", tmpfs.get("size")
    yield "tmpfs-mode", f"{tmpfs['mode']:o}" if tmpfs.get("mode") else None
    yield "volume-nocopy", "true" if volume.get("volume", {}).get("nocopy") else None
    yield "volume-subpath", volume.get("volume", {}).get("subpath")
    yield "volume-driver", declared.get("driver")
    for name, value in declared.get("driver_opts", {}).items():
        yield "volume-opt", f"{name}={value}"


def with_grant(
    launch: Launch, kind: str, grant: Mapping[str, Any], project: Mapping[str, Any]
) -> Launch:
    """Adds a secret or a config. Compose binds one that is a file, and copies in any other."""
    name = grant["source"]
    target = posixpath.join(GRANTED_IN[kind], grant.get("target") or name)
    if kind == "secrets":
        launch = replace(launch, secret_paths=(*launch.secret_paths, target))
    if file := project.get(kind, {}).get(name, {}).get("file"):
        fields = {"type": "bind", "source": file, "target": target, "readonly": "true"}
        return with_flags(launch, [mount_flag(fields.items())], {})
    return with_difference(launch, f"{target} is left out: the content of {kind} is never read")


def with_volumes_from(launch: Launch, written: str, others: Mapping[str, Launch]) -> Launch:
    """Adds another service's mounts, for one entry of `volumes_from`. Its tmpfs are not shared."""
    name, _, mode = written.partition(":")
    if name not in others:
        return with_flags(launch, [Flag("--volumes-from", written.removeprefix("container:"))], {})
    taken = {mount.target for mount in launch.mounts}
    shared = [
        replace(mount, read_only=mount.read_only or mode == "ro")
        for mount in others[name].mounts
        if mount.kind is not MountKind.TMPFS and mount.target not in taken
    ]
    launch = replace(launch, mounts=(*launch.mounts, *shared))
    for part in others[name].unreproducible:
        if not part.promises or set(part.promises) & set(MOUNT_PROMISES):
            launch = with_unreproducible(launch, part)
    if mode == "ro":
        return launch
    part = Unreproducible(
        f"volumes_from: {name}",
        "it also brings any VOLUME of that service's image, writable",
        f"name the volumes under `volumes`, or write {name}:ro",
        (Promise.READ_ONLY_ROOT,),
    )
    return with_unreproducible(launch, part)
