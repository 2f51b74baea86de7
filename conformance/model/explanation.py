"""What a launch was read as, with nothing started. It holds no variable's value."""

from dataclasses import dataclass, field, replace
from typing import Self

from conformance.model.launch import Form, Mount, Origin, Port, Unreproducible


@dataclass(frozen=True)
class NamedVariable:
    """An environment variable of a launch, without its value."""

    name: str
    origin: Origin
    secret: bool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """How one launch is read for one engine. `conformance explain --json` prints exactly this."""

    engine: str
    form: Form
    image: str
    #: As a command line.
    launch: str
    workspace: str | None
    read_only_paths: tuple[str, ...] = ()
    user: str | None = None
    workdir: str | None = None
    network: str | None = None
    read_only: bool = False
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    mounts: tuple[Mount, ...] = ()
    ports: tuple[Port, ...] = ()
    environment: tuple[NamedVariable, ...] = ()
    #: The command line of each other service that starts.
    services: dict[str, str] = field(default_factory=dict)
    differences: tuple[str, ...] = ()
    #: The flags that fail at once.
    never_started: tuple[str, ...] = ()
    gaps: tuple[Unreproducible, ...] = ()
    notes: tuple[str, ...] = ()

    def lacking(self, why: str) -> Self:
        """Adds the note that the engine or the image could not be asked."""
        note = f"{why}, so what the engine and the image add is not shown"
        return replace(self, notes=(*self.notes, note))
