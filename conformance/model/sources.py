"""What in a bind's real source changes the verdict."""

import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto

from conformance.base.errors import Obstacle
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
    #: The source itself, then what matters in it.
    entries: tuple[Entry, ...]
    #: Empty only where all of it was looked at, but for what the policy skips.
    unscanned: tuple[Unscanned, ...]
    missing: bool = False
    #: By folder: the inodes of the regular files in it.
    inodes: Mapping[str, Sequence[int]] = field(default_factory=dict)
