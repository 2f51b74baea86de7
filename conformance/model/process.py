"""A process's boundary, as the kernel reports it."""

from collections.abc import Mapping
from dataclasses import dataclass

from conformance.base.paths import is_under


@dataclass(frozen=True)
class Mounted:
    """One line of a mount table."""

    target: str
    device: str
    #: The folder of the file system that is mounted.
    root: str
    type: str
    #: The mount's own options, then its file system's.
    options: tuple[str, ...]
    #: Where the kernel lists it, if `target` is the launch's spelling through a link.
    listed_at: str | None = None

    @property
    def read_only(self) -> bool:
        return "ro" in self.options


@dataclass(frozen=True)
class Process:
    """A field that the kernel did not report is empty or None, and never matches anything."""

    name: str
    pid: int
    parent: int
    #: Real, effective, saved and file-system ids.
    uids: tuple[int, ...]
    gids: tuple[int, ...]
    groups: tuple[int, ...]
    #: By set: Inh, Prm, Eff, Bnd and Amb.
    capabilities: Mapping[str, int]
    no_new_privileges: bool | None
    seccomp: int | None
    namespaces: Mapping[str, str]
    mounts: tuple[Mounted, ...]

    def mount_of(self, path: str) -> Mounted | None:
        holding = [mount for mount in self.mounts if is_under(path, mount.target)]
        return max(holding, key=lambda mount: len(mount.target), default=None)
