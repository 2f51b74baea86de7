"""Which host paths a set of mounts shows inside, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from conformance.base.paths import is_under, rebase
from conformance.model.launch import Mount, MountKind


@dataclass(frozen=True)
class Way:
    """A path inside at which a host path shows, and the mount that shows it."""

    inside: str
    mount: Mount


def binds(mounts: Sequence[Mount]) -> list[Mount]:
    """Picks out the mounts that show a host path."""
    return [mount for mount in mounts if mount.kind is MountKind.BIND]


def writes_through(mount: Mount) -> bool:
    """Says whether writes reach a mount's source. Podman's overlay option keeps them from it."""
    return not mount.read_only and "O" not in mount.options


def is_guarded(inside: str, read_only: str, workspace: str | None) -> bool:
    """Says whether a read-only path covers this one. A workspace beneath it is for writing."""
    if workspace and is_under(inside, workspace) and not is_under(read_only, workspace):
        return False
    return is_under(inside, read_only)


def mount_at(mounts: Sequence[Mount], inside: str) -> Mount | None:
    """Gives the deepest mount that holds a path inside, if any does."""
    holding = [mount for mount in mounts if is_under(inside, mount.target)]
    return max(holding, key=lambda mount: len(mount.target), default=None)


def host_path(mounts: Sequence[Mount], inside: str) -> str | None:
    """Gives the host path behind a path inside, if a bind holds it."""
    mount = mount_at(mounts, inside)
    if mount is None or mount.kind is not MountKind.BIND:
        return None
    return rebase(inside, mount.target, mount.source)


def ways_to(mounts: Sequence[Mount], host: str) -> list[Way]:
    """Gives every path inside at which a host path shows, and no other mount covers it."""
    ways = [
        Way(rebase(host, mount.source, mount.target), mount)
        for mount in binds(mounts)
        if is_under(host, mount.source)
    ]
    return [way for way in ways if mount_at(mounts, way.inside) == way.mount]
