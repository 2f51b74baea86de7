"""What the recording engine has been asked to make. None of it exists."""

import hashlib
import time
from dataclasses import dataclass, field, replace

from conformance.launch.creations import Volume
from conformance.launch.options import Options
from conformance.model.launch import Build, Launch, NamedNetwork


class Refusal(Exception):
    """The engine answers with an error, as a real one would."""


@dataclass(eq=False)
class Session:
    """One `exec` in a container."""

    command: tuple[str, ...]
    options: Options
    #: The container's launch, as this enters it.
    launch: Launch
    interactive: bool


@dataclass(eq=False)
class Container:
    """One container that a launcher asked for."""

    name: str
    id: str
    launch: Launch
    labels: dict[str, str]
    #: Its name in a compose file.
    service: str = ""
    running: bool = False
    removed: bool = False
    #: Whether its own command was given the launcher's terminal.
    attached: bool = False
    #: When it was last started or entered, by the count of such calls. 0 is never.
    used: int = 0
    sessions: list[Session] = field(default_factory=list)
    #: The others that were running while it was.
    beside: list["Container"] = field(default_factory=list)
    #: The networks that it joined after it was made, and what `cp` put into it: source and target.
    joined: list[NamedNetwork] = field(default_factory=list)
    copied: list[tuple[str, str]] = field(default_factory=list)

    @property
    def title(self) -> str:
        """What a report, `--service` and `--image` call it."""
        return self.service or self.name


@dataclass
class State:
    """All that a launcher has made, and what it has asked."""

    #: Whether an image exists before it is built or pulled.
    has_every_image: bool
    containers: list[Container] = field(default_factory=list)
    networks: dict[str, NamedNetwork] = field(default_factory=dict)
    volumes: dict[str, Volume] = field(default_factory=dict)
    #: By kind and name: the labels of each known image, network and volume.
    labels: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    #: In order, with each one's tags.
    builds: list[tuple[list[str], Build]] = field(default_factory=list)
    #: The name that each made-up id, and each name that `tag` gave, stands for.
    images: dict[str, str] = field(default_factory=dict)
    #: The commands whose made-up answers the launcher may have acted on, and those it was refused.
    asked: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    #: Why a launch could not be read.
    unread: list[str] = field(default_factory=list)
    made: int = 0
    uses: int = 0
    #: The clock when a container was last used, and when one last had the terminal.
    last_use: float = 0.0
    last_session: float = 0.0

    def begin(self) -> None:
        """Starts a new run of the launcher. What earlier ones made stays, as yet unused."""
        self.unread.clear()
        self.containers = self.existing
        for each in self.containers:
            each.used, each.attached = 0, False
            each.sessions = [replace(session, interactive=False) for session in each.sessions]

    def add(self, name: str, launch: Launch, labels: dict[str, str]) -> Container:
        """Notes a new container, which takes the place of one with its name."""
        self.made = number = self.made + 1
        for other in self.containers:
            if other.name == name:
                other.running, other.removed = False, True
        made = Container(name or f"container-{number}", id_of(f"{number}"), launch, labels)
        self.containers.append(made)
        return made

    def container(self, reference: str) -> Container:
        """Finds a container by its name or its id, or raises Refusal."""
        for each in self.existing:
            if each.name == reference.lstrip("/") or is_id(reference, each.id):
                return each
        raise Refusal(f"No such container: {reference}")

    @property
    def existing(self) -> list[Container]:
        return [each for each in self.containers if not each.removed]

    def use(self, container: Container, *, stays: bool, interactive: bool = False) -> None:
        """Notes that a container is started or entered, and which others run beside it."""
        self.uses += 1
        container.used, container.running = self.uses, stays
        self.last_use = time.monotonic()
        self.last_session = self.last_use if interactive else self.last_session
        for other in self.existing:
            if other.running and other is not container:
                container.beside += [other] * (other not in container.beside)
                other.beside += [container] * (stays and container not in other.beside)

    def image(self, reference: str) -> str:
        """Gives the name that an image's id or further tag stands for."""
        bare = reference.removeprefix("sha256:")
        named = (name for key, name in self.images.items() if is_id(bare, key))
        return self.images.get(tagged(reference)) or next(named, reference)

    def note_image(self, name: str, labels: dict[str, str] | None = None) -> None:
        """Notes that an image exists."""
        self.images[id_of(tagged(name))] = name
        known = self.labels.setdefault(("image", tagged(name)), {})
        known |= labels or {}

    def has_image(self, reference: str) -> bool:
        """Says whether an image exists. One that does is known from then on."""
        name = self.image(reference)
        if self.has_every_image:
            self.note_image(name)
        return ("image", tagged(name)) in self.labels


def id_of(name: str) -> str:
    """Makes up an id, which is the same in every run."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def is_id(reference: str, whole: str) -> bool:
    """Says whether a reference is an id, or the start of it that engines print."""
    return len(reference) >= 12 and whole.startswith(reference)


def tagged(image: str) -> str:
    """Gives an image's name with its tag, and without Podman's name for this machine."""
    image = image.removeprefix("localhost/")
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
