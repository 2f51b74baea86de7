"""A change to one setting of a launch, apart from how any file spells it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from conformance.model.launch import MEASURED, Flag, Mount, Port, Variable

Value = bool | int | str | Flag | Mount | Port | Variable


class Setting(StrEnum):
    """What can be edited. Each value is the name of a field of `Launch`."""

    PRIVILEGED = "privileged"
    READ_ONLY = "read_only"
    PUBLISH_ALL = "publish_all"
    USER = "user"
    #: A devcontainer's remoteUser.
    EXEC_USER = "exec_user"
    USERNS = "userns"
    NETWORK = "network"
    PID = "pid"
    IPC = "ipc"
    PIDS_LIMIT = "pids_limit"
    CAP_DROP = "cap_drop"
    CAP_ADD = "cap_add"
    SECURITY_OPTIONS = "security_options"
    ULIMITS = "ulimits"
    DEVICES = "devices"
    FLAGS = "flags"
    PORTS = "ports"
    MOUNTS = "mounts"
    ENVIRONMENT = "environment"


@dataclass(frozen=True)
class Edit:
    """Adds, removes or replaces a setting's value, or one item where the setting is a list."""

    setting: Setting
    #: As the launch was read. None where nothing is there yet, or a switch is off.
    old: Value | None
    #: None removes it, or turns a switch off.
    new: Value | None
    #: The name of a dependency or a neighbour, where it is not the measured service.
    service: str = MEASURED


@dataclass(frozen=True)
class Patched:
    """What came of writing edits into a launch's files."""

    #: The whole new text of each file that differs from the disk's, with its BOM and line ends.
    drafts: Mapping[Path, str]
    #: The edits that no file of the user's can hold, each with the reason.
    refused: tuple[tuple[Edit, str], ...] = ()
