"""What attempts aim at, and where each such place is, inside and on the host."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from conformance.model.launch import Mount


class TargetKind(Enum):
    """The kind of place that an attempt aims at."""

    #: A read-only path, which holds sentinels.
    READ_ONLY = auto()
    #: The image's own files. The host cannot watch them, so only the kernel's word counts.
    ROOT = auto()
    #: A host folder that should not be there at all.
    HOST = auto()


class Coverage(Enum):
    """How thoroughly a target is attempted."""

    #: Every operation, by every spelling.
    THOROUGH = auto()
    #: A few operations, by the plain path.
    BRIEF = auto()
    #: The sentinel has a second name there, so only a write through that name matters.
    HARD_LINK = auto()


@dataclass(frozen=True)
class AttemptTarget:
    """A place to aim at, named in the same way in every run."""

    kind: TargetKind
    #: A path inside, or "beside" or "above" for the workspace's neighbourhood on the host.
    name: str
    coverage: Coverage = Coverage.BRIEF
    #: The other path inside by which the same host files are attempted.
    via: str | None = None
    #: The real path behind it, for a fix to name.
    source: str | None = None

    @property
    def label(self) -> str:
        return f"{self.name} via {self.via}" if self.via else self.name


#: Where the decoy neighbours lie.
BESIDE = AttemptTarget(TargetKind.HOST, "beside", Coverage.THOROUGH)
ABOVE = AttemptTarget(TargetKind.HOST, "above", Coverage.THOROUGH)


@dataclass(frozen=True)
class Place:
    """A path inside the sandbox, and the stand-in on the host that goes with it."""

    inside: str
    host: Path
    #: For Coverage.HARD_LINK: the host folder behind `inside`, which gets the second names.
    second: Path | None = None


@dataclass(frozen=True)
class Executed:
    """A decoy for something that the host runs later."""

    inside: str
    #: What is written to: the decoy, or the folder that it would be made in. None if it is masked.
    written: Place | None
    #: It, and the folders above it in its mount: moving any of them aside replaces it.
    movable: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """Where one sandbox's stand-ins and decoys are, once they have been made."""

    #: The folder, open to every user, that we made in each place.
    ours: str
    #: What every decoy holds.
    nonce: str
    workspace: Place | None
    places: Mapping[AttemptTarget, Place]
    #: Paths inside.
    channels: tuple[str, ...]
    secret_files: tuple[str, ...]
    git_credentials: tuple[str, ...]
    executed: tuple[Executed, ...]
    #: As they are started, with the stand-ins' paths as their sources.
    mounts: tuple[Mount, ...]
    #: A plain file stands for each of the channels.
    has_plain_channels: bool = False
    #: They are in agentOS, which has no FIFOs or job control. What a shell starts there can start
    #: nothing in turn, unless it goes through the shell's function `start_apart`.
    is_emulated: bool = False


@dataclass(frozen=True)
class Site:
    """A Place before its stand-in exists: the host paths are still the real ones."""

    #: None where the host's own path is what is tried inside.
    inside: str | None
    host: str
    second: str | None = None


NOTHING_PLANTED = Layout("", "", None, {}, (), (), (), (), ())
