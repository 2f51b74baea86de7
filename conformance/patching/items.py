"""The items of each setting: which are the same one, and which flag gives each."""

import re
from collections.abc import Hashable
from dataclasses import replace

from conformance.launch.arguments import device_flag
from conformance.launch.ports import spell_port
from conformance.model.edits import Edit, Setting, Value
from conformance.model.launch import Flag, Launch, Mount, MountKind, Port, Variable

#: The flags that give each setting. A new value takes the first.
FLAGS = {
    Setting.PRIVILEGED: ("--privileged",),
    Setting.READ_ONLY: ("--read-only",),
    Setting.PUBLISH_ALL: ("--publish-all",),
    Setting.USER: ("--user",),
    Setting.USERNS: ("--userns",),
    Setting.NETWORK: ("--network",),
    Setting.PID: ("--pid",),
    Setting.IPC: ("--ipc",),
    Setting.PIDS_LIMIT: ("--pids-limit",),
    Setting.CAP_DROP: ("--cap-drop",),
    Setting.CAP_ADD: ("--cap-add",),
    Setting.SECURITY_OPTIONS: ("--security-opt",),
    Setting.ULIMITS: ("--ulimit",),
    Setting.DEVICES: ("--device", "--device-cgroup-rule", "--gpus"),
    Setting.PORTS: ("--publish",),
    Setting.MOUNTS: ("--volume", "--mount", "--tmpfs", "--use-api-socket"),
    Setting.ENVIRONMENT: ("--env",),
}
_REPEATABLE = ("--expose", "--sysctl", "--cgroup-conf", "--volumes-from", "--uidmap", "--gidmap")
#: Quadlet's generator adds these by itself, as other settings come and go.
_OF_THE_GENERATOR = (Flag("--cgroups", "split"), Flag("--read-only-tmpfs", "false"))
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?)([kmgt]?)i?b?")


def held(launch: Launch, setting: Setting) -> list[Value]:
    """Lists a setting's items, or its one value. A switch that is off has none."""
    if setting is Setting.FLAGS:
        spaces = (Flag("--cgroupns", launch.cgroupns), Flag("--uts", launch.uts))
        left_out = (flag for flag in launch.left_out if flag.name != "--security-opt")
        flags = (*launch.flags, *left_out, *(flag for flag in spaces if flag.value))
        return [flag for flag in flags if flag not in _OF_THE_GENERATOR]
    if setting is Setting.SECURITY_OPTIONS:
        return [*launch.given_security_options]
    value = getattr(launch, setting.value)
    return (
        list(value)
        if isinstance(value, tuple)
        else []
        if value is None or value is False
        else [value]
    )


def identity(setting: Setting, value: Value) -> Hashable:
    """Gives what tells one of a setting's items from the others."""
    match value:
        case Mount():
            return value.target
        case Variable():
            return value.name
        case Flag() if value.name not in _REPEATABLE:
            return value.name
        case str() if setting is Setting.ULIMITS:
            return value.partition("=")[0]
        case str() if setting is Setting.SECURITY_OPTIONS:
            name = re.split("[=:]", value)[0]
            return name if name in ("no-new-privileges", "seccomp") else meaning(setting, value)
        case Port() | Flag():
            return value
    is_a_list = setting in (Setting.CAP_ADD, Setting.CAP_DROP, Setting.DEVICES)
    return meaning(setting, value) if is_a_list else setting


def meaning(setting: Setting, value: Value) -> Hashable:
    """Gives what is equal for all spellings of one value."""
    match value:
        case Mount():
            is_locked = value.read_only and not value.writable_on_podman
            deep = value.recursive, value.writable_beneath
            options = frozenset(map(_in_bytes, value.options))
            return value.kind, value.target, value.source, is_locked, deep, options
        case Variable():
            return value.name, value.value
        case Flag():
            return value.name, value.value and _in_bytes(value.value)
        case str() if setting in (Setting.CAP_ADD, Setting.CAP_DROP):
            return value.strip().upper().removeprefix("CAP_")
        case str() if setting is Setting.SECURITY_OPTIONS:
            return re.sub("^([^=:]*):", r"\1=", value).removesuffix("=true")
        case str() if setting is Setting.ULIMITS:
            name, _, limits = value.partition("=")
            return name, limits.split(":")[0], limits.split(":")[-1]
        case str() if setting is Setting.DEVICES:
            source, *rest = value.split(":")
            return source, *(each for each in rest if each not in (source, "rwm"))
    return value


def is_old(edit: Edit, value: Value) -> bool:
    """Whether a value is the item that an edit removes or replaces."""
    setting = edit.setting
    return edit.old is not None and identity(setting, value) == identity(setting, edit.old)


def is_new(edit: Edit, value: Value) -> bool:
    """Whether a value that was read is what an edit asks for."""
    match edit.new, value:
        case None, _:
            return False
        case Variable(value=None) as new, Variable():
            return new.name == value.name
        case Mount(kind=MountKind.VOLUME) as new, Mount() if new.source:
            # Compose puts the project's name before a volume's.
            if value.source.endswith(f"_{new.source}"):
                value = replace(value, source=new.source)
    assert edit.new is not None
    return meaning(edit.setting, value) == meaning(edit.setting, edit.new)


def without_value(edit: Edit) -> list[Edit]:
    """Gives an edit in steps. A removed variable may stay as a comment, so its value goes first."""
    if isinstance(edit.old, Variable) and edit.new is None:
        return [replace(edit, new=Variable(edit.old.name, None)), edit]
    return [edit]


def flag_of(setting: Setting, value: Value) -> Flag:
    """Gives the flag for a value. A mount has none of its own, as its paths must be spelled."""
    match value:
        case Flag():
            return value
        case Port():
            return Flag("--publish", spell_port(value))
        case Variable():
            return Flag("--env", value.name + ("" if value.value is None else f"={value.value}"))
        case str() if setting is Setting.DEVICES:
            return Flag(*device_flag(value).split("=", 1))
    return Flag(FLAGS[setting][0], None if value is True else str(value))


def _in_bytes(text: str) -> str:
    name, equals, size = text.rpartition("=")
    if not (found := _SIZE.fullmatch(size.lower())) or name not in ("", "size"):
        return text
    return f"{name}{equals}{float(found[1]) * 1024 ** ' kmgt'.index(found[2] or ' '):.0f}"
