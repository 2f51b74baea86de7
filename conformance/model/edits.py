"""A change to one setting of a launch, apart from how any file spells it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from conformance.model.launch import (
    MEASURED,
    Dependency,
    Flag,
    Launch,
    Mount,
    Neighbour,
    Port,
    Variable,
    others_of,
)

Value = bool | int | str | Flag | Mount | Port | Variable
Other = TypeVar("Other", Dependency, Neighbour)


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


def edits_between(old: Launch, new: Launch, service: str = MEASURED) -> list[Edit]:
    """Lists the edits that turn one launch into another, with those of its other services."""
    edits = []
    for setting in Setting:
        before, after = getattr(old, setting), getattr(new, setting)
        if setting is Setting.SECURITY_OPTIONS:
            before, after = tuple(old.given_security_options), tuple(new.given_security_options)
        if not isinstance(before, tuple):
            edits += [Edit(setting, before or None, after or None, service)] * (before != after)
            continue
        kept = set(before) & set(after)
        gone = {identity(each): each for each in before if each not in kept}
        for each in (each for each in after if each not in kept):
            edits.append(Edit(setting, gone.pop(identity(each), None), each, service))
        edits += [Edit(setting, each, None, service) for each in gone.values()]
    others = others_of(new)
    for name, other in others_of(old).items():
        edits += edits_between(other, others[name], name)
    return edits


def with_edits(launch: Launch, edits: Sequence[Edit], service: str = MEASURED) -> Launch:
    """Applies edits to a launch, and to its other services."""
    for edit in (each for each in edits if each.service == service):
        value: Any = getattr(launch, edit.setting)
        if isinstance(value, tuple):
            is_old = [edit.old is not None and identity(e) == identity(edit.old) for e in value]
            items = [edit.new if hit else each for each, hit in zip(value, is_old, strict=True)]
            value = tuple(dict.fromkeys(filter(None, [*items, edit.new])))
        else:
            value = bool(edit.new) if isinstance(value, bool) else edit.new
        launch = replace(launch, **{edit.setting.value: value})
        if edit.setting is Setting.SECURITY_OPTIONS:
            unwanted = Flag("--security-opt", str(edit.old))
            launch = replace(launch, left_out=tuple(f for f in launch.left_out if f != unwanted))
        elif edit.setting is Setting.NETWORK:
            launch = replace(launch, network_options="", networks=())
    if service != MEASURED:
        return launch

    def edited(other: Other) -> Other:
        return replace(other, launch=with_edits(other.launch, edits, other.name))

    return replace(
        launch,
        dependencies=tuple(map(edited, launch.dependencies)),
        neighbours=tuple(map(edited, launch.neighbours)),
    )


def identity(item: Value) -> object:
    """Gives what an item of a list still is when it has been changed."""
    match item:
        case Mount():
            return item.target
        case Port():
            return item.container_port, item.host_port, item.protocol
        case Variable():
            return item.name
    return item
