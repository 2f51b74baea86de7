"""What was seen of whether a launch does its work. `fix` compares it before and after."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Home:
    """The folder that HOME names in a sandbox."""

    path: str
    is_writable: bool = False
    #: It belongs to the agent's user.
    is_own: bool = False
    #: It holds more than the files that every new user gets.
    is_filled: bool = False


@dataclass(frozen=True)
class Ran:
    """How the launch's own command, or one of its set-up commands, went."""

    #: As people call it, such as "its postStartCommand `make`".
    name: str
    words: tuple[str, ...]
    #: None where it was still running.
    status: int | None
    #: The end of its output, with no secret.
    said: str = ""


@dataclass(frozen=True)
class Work:
    """What a started launch could do."""

    home: Home
    #: Of /tmp and the targets of its mounts: those that took a file, and those that ran it.
    writable: frozenset[str]
    runs_programs: frozenset[str]
    #: The image's ordinary users, by name.
    people: tuple[str, ...]
    #: The image's empty folders that everyone may write to.
    open_folders: tuple[str, ...]
    #: The agent's uid and gid.
    ids: tuple[int, int]
    commands: tuple[Ran, ...] = ()
