"""What routes and agents need of a running launch, be it a container or a wrapper."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from conformance.sandbox.shell import Shell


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
    #: True where that is a second start of the same launch, with namespaces of its own.
    separate: bool = False
    cwd: Path | None = None
    environment: Mapping[str, str] | None = None


class Sandbox(Protocol):
    @property
    def shell(self) -> Shell:
        """A descendant of the entrypoint where that is possible. Agents are started from it.

        Where real things are in view, scripts keep away from them by two unexported variables.
        HOST_SYSTEM: the programs and files are the host's own, so none is searched for or tried.
        OUR_PROCESSES: the only folders in /proc whose environment may be read.
        """

    def stream(self, command: Sequence[str]) -> AbstractContextManager[Stream]:
        """Runs a command in the shell's network namespace, with a channel of its own."""

    def terminal(self) -> Terminal: ...
