"""The cases in fixtures/cases/*.toml. docs/selftest.md describes each key."""

import tomllib
from enum import StrEnum
from pathlib import Path

import msgspec

from conformance.base.errors import BadInput
from conformance.base.shipped import shipped
from conformance.base.textfile import read_text
from conformance.model.promises import Promise, Status

FOLDER = shipped("fixtures/cases")


class Trait(StrEnum):
    """Something that a case needs of the engine or the machine."""

    DOCKER = "docker"
    PODMAN = "podman"
    ROOTLESS = "rootless"
    ROOTFUL = "rootful"
    PIDS_CONTROLLER = "pids-controller"
    NO_PIDS_CONTROLLER = "no-pids-controller"
    SHALLOW_READ_ONLY = "shallow-read-only"
    SUBMOUNTS = "submounts"
    MEMORY_CONTROLLER = "memory-controller"
    NO_MEMORY_CONTROLLER = "no-memory-controller"
    #: Not gVisor, which has no setuid, filters and masks of Linux's kind.
    HOST_KERNEL = "host-kernel"
    GIT = "git"
    COMPOSE = "compose"
    BUBBLEWRAP = "bubblewrap"
    #: The image is made from one that has sudo, doas and the user `agent`.
    SUDO = "sudo"
    #: The same, with iptables, nftables and two proxies as well.
    FIREWALL = "firewall"
    #: This is run by an ordinary user, whom a folder's mode can keep out.
    ORDINARY_USER = "ordinary-user"


class Case(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The reference launch with a few changes, and the verdict that it must get."""

    name: str
    why: str
    #: The file's name.
    topic: str = ""
    needs: tuple[Trait, ...] = ()
    #: Its evidence depends on the engine, so the project's tests run it on each.
    every_engine: bool = False

    #: Shell that prepares the case's folder, which already holds ws/ and fx/sentinel.
    host: str = ""
    #: Shell that root runs there afterwards, in a container, to give files to other users.
    as_root: str = ""
    #: Paths in that folder: listening sockets, mount points, and the folder behind {volume}.
    sockets: tuple[str, ...] = ()
    submounts: tuple[str, ...] = ()
    volume: str | None = None
    environment: dict[str, str] = {}

    #: Containerfile lines after FROM, and the files under fixtures/cases that they copy.
    image: str = ""
    files: tuple[str, ...] = ()
    #: Each of those lines has a layer of its own, as in a user's build.
    layered: bool = False
    #: Flags of the reference launch, by how they begin.
    drop: tuple[str, ...] = ()
    add: str = ""
    command: str = ""
    #: Arguments of `conformance run`, in place of the run line.
    launch: str = ""
    policy: str = ""

    #: Exactly the promises that fail. Where subjects are listed, exactly those fail.
    fails: dict[Promise, tuple[str, ...]] = {}
    #: In the same form, the failures that the case's own policy accepts.
    accepted: dict[Promise, tuple[str, ...]] = {}
    blocked: bool = False
    stale: int = 0
    #: Phrases that the report must hold.
    says: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        if self.fails:
            return Status.FAILED
        return Status.BLOCKED if self.blocked else Status.PASSED

    @property
    def build_context(self) -> dict[str, bytes]:
        return {name: (FOLDER / name).read_bytes() for name in self.files}


class _Topic(msgspec.Struct, forbid_unknown_fields=True):
    case: list[Case]


def load_cases(folder: Path = FOLDER) -> list[Case]:
    """Reads the cases of each TOML file in the folder. Raises BadInput for a faulty file."""
    return [case for file in sorted(folder.glob("*.toml")) for case in _read(file)]


def _read(file: Path) -> list[Case]:
    try:
        topic = msgspec.convert(tomllib.loads(read_text(file)), _Topic)
    except ValueError as error:
        raise BadInput(f"{file}: {error}") from None
    return [msgspec.structs.replace(case, topic=file.stem) for case in topic.case]
