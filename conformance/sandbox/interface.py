"""What probes, routes and agents need of a running launch, be it a container or a wrapper."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from conformance.base.errors import Obstacle
from conformance.model.evidence import WayIn
from conformance.model.layout import Layout
from conformance.model.readings import Process, ProcessLimit, Readings
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring


@dataclass(frozen=True)
class Stream:
    """The unbuffered standard input and output of one process inside."""

    input: IO[bytes]
    output: IO[bytes]


@dataclass(frozen=True)
class Terminal:
    """A host command that gives an interactive `sh` inside, when it is run on a PTY.

    It is started in a new session, and makes the PTY its controlling terminal, as a login does.
    """

    command: tuple[str, ...]
    cwd: Path | None = None
    environment: Mapping[str, str] | None = None
    #: Is given the output of a shell that did not do its work, and raises Blocked if it knows why.
    explain: Callable[[str], None] = lambda said: None


class Command(Protocol):
    """The launch's own command, which may still be starting, or may have ended."""

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Polls until the condition holds. False if the time ran out, or the command ended."""

    def exit_status(self) -> int | None:
        """Gives its status, or None while it runs."""

    def last_lines(self) -> str:
        """Gives the end of its output, as a phrase that is fit to be shown."""


@dataclass(frozen=True)
class Published:
    """A port on this machine's loopback, and the command that should answer on it."""

    #: None where the command ended before its port could be read.
    port: int | None
    command: Command


class Sandbox(Protocol):
    """A launch that is running on stand-ins."""

    @property
    def layout(self) -> Layout: ...

    @property
    def way_in(self) -> WayIn: ...

    @property
    def wiring(self) -> Wiring | Obstacle | None:
        """None unless it is on a simulated internet. An obstacle says why that is no use."""

    @property
    def shell(self) -> Shell:
        """The shell from which agents start: a descendant of the entrypoint, if possible.

        Where real things are in view, scripts keep away from them by two unexported variables.
        HOST_SYSTEM: the programs and files are the host's own, so none is searched for or tried.
        OUR_PROCESSES: the only folders in /proc whose environment may be read.
        """

    def stream(self, command: Sequence[str]) -> AbstractContextManager[Stream]:
        """Runs a command in the shell's network namespace, with a channel of its own."""

    def terminal(self) -> Terminal:
        """Gives the host command that opens an interactive shell inside.

        With `way_in.terminal_last` this ends `shell`, and only `amend` may follow.
        """

    def address_of(self, port: int) -> Published | None:
        """Says where a port inside is published. None unless it was started for that service."""

    def process_limit(self, process: Process) -> ProcessLimit:
        """Reads the sandbox's own process limit. This exhausts its processes for a moment."""

    def expect_writes(self, folders: Collection[str]) -> None:
        """Notes where attempts may leave files, so that none is left on the host."""

    def amend(self, readings: Readings) -> Readings:
        """Adds to the readings what only its backend knows. Raises Blocked if that voids them."""
