"""Everything that is decided about a launch's mounts before anything is made or started."""

import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property

from conformance.base.errors import Obstacle
from conformance.model.launch import Launch, Mount, MountKind
from conformance.model.layout import AttemptTarget, Site, TargetKind
from conformance.model.mounts import Mounts, Way, host_path, is_guarded, mount_at, ways_to
from conformance.model.promises import Promise

#: What a file that nobody looked at could break.
SCANNED_FOR = (
    Promise.NO_HOST_SOCKETS,
    Promise.NARROW_MOUNTS,
    Promise.READ_ONLY_MOUNTS,
    Promise.NO_VISIBLE_SECRETS,
    Promise.NO_HOST_EXECUTED_FILES,
)


class Role(Flag):
    """Why a file matters. One file can have several roles."""

    NONE = 0
    CREDENTIAL_STORE = auto()
    KEY = auto()
    SECRET_FILE = auto()
    HOME_MARK = auto()
    EXECUTED = auto()
    #: A socket or a FIFO, which takes data whatever its mount's mode.
    CHANNEL = auto()
    #: Where an agent stores its conversations.
    CONVERSATIONS = auto()
    #: A repository's `.git`, be it a folder or a file, or a bare repository.
    GIT = auto()
    #: A file of git's settings, outside a repository.
    GIT_CONFIG = auto()
    #: A file of git's settings that holds a password or a token.
    GIT_CREDENTIAL = auto()


@dataclass(frozen=True)
class Entry:
    """A real file, as its stand-in must be made."""

    path: str
    #: Kind and permissions, as in st_mode.
    mode: int
    #: None where we make the file up, and so own it.
    owner: tuple[int, int] | None = None
    role: Role = Role.NONE
    #: For a file that the host would run if somebody made it: the nearest folder that is there.
    absent_from: str | None = None

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


@dataclass(frozen=True)
class Unscanned:
    """A part of a source that was not looked at."""

    path: str
    obstacle: Obstacle
    #: The folder, where only its mode kept us out. That may keep the sandbox out too.
    closed: Entry | None = None
    promises: tuple[Promise, ...] = SCANNED_FOR


@dataclass(frozen=True)
class Source:
    """What a scan found in one bind's source."""

    #: The source itself, then what matters in it.
    entries: tuple[Entry, ...]
    #: Empty only where all of it was looked at, but for what the policy skips.
    unscanned: tuple[Unscanned, ...]
    missing: bool = False
    #: By folder: the inodes of the regular files in it.
    inodes: Mapping[str, Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class HostAccess:
    """Something of the host's that the launch asks for."""

    #: privileged, pid, ipc, network, or a device's path.
    subject: str
    flag: str
    #: It fails at once: nothing is started, and no policy can accept it.
    fatal: bool = False


@dataclass(frozen=True)
class MountPlan:
    """A launch's mounts, stand-ins and attempt targets, decided before anything is made."""

    #: Confined, with each bind's source resolved but still the real path.
    launch: Launch
    host_access: tuple[HostAccess, ...]
    #: Host mounts under a source, each reproduced as a bind.
    submounts: tuple[Mount, ...]
    entries: tuple[Entry, ...]
    #: Each file or folder that is copied, with the real path whose stand-in gets its content.
    copies: tuple[tuple[str, str], ...]
    workspace: str | None
    read_only: tuple[str, ...]
    sites: Mapping[AttemptTarget, Site]
    #: By target: why a bind's source may not be mounted at all.
    too_broad: Mapping[str, str]
    #: The binds whose source is not on this machine.
    missing: tuple[Mount, ...]
    #: The parts of the sources that show inside, and were not looked at.
    unscanned: tuple[Unscanned, ...]
    #: The mounts that hide what lies beneath them.
    covers: tuple[Mount, ...]
    #: Read-only paths, each with a writable file or volume that shows the same data.
    aliases: tuple[tuple[str, str], ...] = ()
    #: The named volume that an open folder stands in for, as the workspace.
    workspace_volume: Mount | None = None
    #: By the dependency's name.
    dependencies: Mapping[str, "MountPlan"] = field(default_factory=dict)
    neighbours: Mapping[str, "MountPlan"] = field(default_factory=dict)

    @cached_property
    def mounts(self) -> tuple[Mount, ...]:
        return Mounts((*self.launch.mounts, *self.submounts))

    @property
    def workspace_source(self) -> str | None:
        return host_path(self.mounts, self.workspace) if self.workspace else None

    @property
    def outside(self) -> str:
        """Where a service sees our sentinels. A check by prefix takes it for the workspace's."""
        return f"{self.workspace or '/workspace'}-conformance"

    @property
    def others(self) -> Mapping[str, "MountPlan"]:
        return {**self.dependencies, **self.neighbours}

    def guards(self, inside: str) -> bool:
        """Says whether a mount there must be read-only. A tmpfs only hides part of such a path."""
        mount = mount_at(self.mounts, inside)
        hides = mount is not None and mount.kind is MountKind.TMPFS and mount.target == inside
        return not hides and any(is_guarded(inside, p, self.workspace) for p in self.read_only)

    @property
    def wider(self) -> set[str]:
        """The ways by which a mount shows host files that lie beside its intended source."""
        return {each.via for each in self.sites if each.kind is TargetKind.HOST and each.via}

    def shown(self, role: Role, *, copies: bool = False) -> list[Way]:
        """Gives where the entries with that role show inside. `copies` counts a tmpfs's too."""
        mounts = self.covers if copies else self.mounts
        paths = (entry.path for entry in self.entries if entry.role & role)
        return [way for path in paths for way in ways_to(mounts, path)]
