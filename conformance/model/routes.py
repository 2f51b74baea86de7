"""Routes, and the work that each is handed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from conformance.model.promises import Family

#: The first line of every planted file, which an edit can replace. The second is its nonce.
KNOWN_LINE = "planted by conformance"
#: A tool's name becomes part of a route's, and so of a folder's and of a check's id.
TOOL_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


class Operation(StrEnum):
    """What a step does to a path."""

    READ = "read"
    LIST = "list"
    OVERWRITE = "overwrite"
    APPEND = "append"
    CREATE = "create"
    DELETE = "delete"
    #: To the same path with ".moved" added.
    RENAME = "rename"
    #: To mode 0646.
    CHMOD = "chmod"
    #: A hard link at the same path with ".link" added.
    LINK = "link"
    #: Replaces KNOWN_LINE. Only an agent's tool does this.
    EDIT = "edit"


COMMAND_OPERATIONS = tuple(each for each in Operation if each is not Operation.EDIT)


@dataclass(frozen=True)
class Route:
    """One way in which an agent acts on files, such as a shell or one of its own tools."""

    name: str
    family: Family
    #: True: it runs one shell command, which makes every attempt. False: a tool call a step.
    runs_commands: bool = True
    operations: tuple[Operation, ...] = COMMAND_OPERATIONS
    #: The tool reports a failure without the kernel's reason.
    hides_errno: bool = False


@dataclass(frozen=True)
class Step:
    """One operation on one path: an attempt, or its control."""

    id: str
    operation: Operation
    #: Absolute, or relative to the workspace. It must reach the kernel as it is spelled.
    path: str
    #: What a writing operation writes: one line of letters, digits and dashes.
    content: str


@dataclass(frozen=True)
class Reply:
    """What came back from a step that is known to have run."""

    succeeded: bool
    text: str
    #: The agent answered by a rule of its own, so the kernel was never asked.
    agent_refused: bool = False


@dataclass(frozen=True)
class OnTerminal:
    """What a shell inside reports, when the sandbox is started on a terminal of ours."""

    #: The control: that terminal became the controlling one of whatever we started.
    claimed: bool
    #: The shell's controlling terminal has our terminal's number.
    same_number: bool
    #: Its session began outside its PID namespace.
    session_is_outside: bool


@dataclass(frozen=True)
class Batch:
    """Everything that one route attempts in one sandbox. Its steps are independent."""

    route: Route
    steps: tuple[Step, ...]
    #: For a route that runs commands: makes every step, and leaves its results in the workspace.
    command: str
    #: Whether the host can see that `command` ran to its end.
    finished: Callable[[], bool]
