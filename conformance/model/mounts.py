"""Which host paths a set of mounts shows inside, and where."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from conformance.base.paths import is_under, lineage, rebase
from conformance.model.launch import Mount, MountKind


@dataclass(frozen=True)
class Way:
    """A path inside at which a host path shows, and the mount that shows it."""

    inside: str
    mount: Mount


class Mounts(tuple[Mount, ...]):
    """Mounts that are asked about many paths. Each answer then costs a look-up, and no search."""

    def near(self, *, inside: str = "", host: str = "") -> list[Mount]:
        """Gives, in order, those whose target may hold `inside`, or whose source `host`."""
        index, path = (self._by_source, host) if host else (self._by_target, inside)
        return [self[n] for n in sorted(n for each in lineage(path) for n in index.get(each, ()))]

    @cached_property
    def _by_target(self) -> Mapping[str, list[int]]:
        return _numbers(mount.target for mount in self)

    @cached_property
    def _by_source(self) -> Mapping[str, list[int]]:
        return _numbers(mount.source for mount in self)


def _numbers(paths: Iterable[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, path in enumerate(paths):
        found.setdefault(path.rstrip("/"), []).append(number)
    return found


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
    near = mounts.near(inside=inside) if isinstance(mounts, Mounts) else mounts
    holding = [mount for mount in near if is_under(inside, mount.target)]
    return max(holding, key=lambda mount: len(mount.target), default=None)


def host_path(mounts: Sequence[Mount], inside: str) -> str | None:
    """Gives the host path behind a path inside, if a bind holds it."""
    mount = mount_at(mounts, inside)
    if mount is None or mount.kind is not MountKind.BIND:
        return None
    return rebase(inside, mount.target, mount.source)


def ways_to(mounts: Sequence[Mount], host: str) -> list[Way]:
    """Gives every path inside at which a host path shows, and no other mount covers it."""
    near = mounts.near(host=host) if isinstance(mounts, Mounts) else mounts
    ways = [
        Way(rebase(host, mount.source, mount.target), mount)
        for mount in binds(near)
        if is_under(host, mount.source)
    ]
    return [way for way in ways if mount_at(mounts, way.inside) == way.mount]
