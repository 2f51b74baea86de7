"""Rebuilds an engine's arguments from a typed launch, for an engine and for people."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from conformance.base.quoting import quoted
from conformance.launch.flags import PASSED_TO_PODMAN, SHORT, SWITCHES
from conformance.launch.mounts import PROPAGATIONS
from conformance.launch.ports import spell_port
from conformance.launch.secrecy import with_canaries, without_canaries
from conformance.model.engine import EngineFacts
from conformance.model.launch import Flag, Form, Launch, Mount, MountKind, Origin

_AS_MOUNT_FIELD = {"nocopy": "volume-nocopy", "U": "U=true"}
_WIDTH = 88
#: CI runners obey ##[command] anywhere in a line, so such a word is quoted in two pieces.
_LOG_COMMAND = re.compile(r"(?<=#)(?=#(?:vso)?\[)", re.IGNORECASE)


def arguments(launch: Launch, engine: EngineFacts | None = None) -> list[str]:
    """Gives the words after `ENGINE create`. Naming the engine leaves out what it does not know."""
    flags = [*_flags(launch, engine)]
    flags += [["-e", f"{v.name}={v.value}"] for v in launch.environment if v.value is not None]
    return [word for flag in flags for word in flag] + _image_and_command(launch)


def command_line(launch: Launch, engine: str | EngineFacts, wrap: bool = False) -> str:
    """Spells a launch as a line to paste, with no secret and no value from outside the line."""
    launch = with_canaries(launch)
    if launch.wrapper:
        return _quoted(list(launch.wrapper))
    if launch.form is Form.LAUNCHER:
        launch = replace(launch, user=launch.exec_user or launch.user)
    engine = EngineFacts(engine) if isinstance(engine, str) else engine
    groups = [[engine.name, "run"], *_shown_left_out(launch), *_flags(launch, engine)]
    groups += [*_shown_variables(launch), _image_and_command(launch)]
    lines = [_quoted(groups[0])]
    for group in map(_quoted, groups[1:]):
        # An image called PASSED or ::error:: must not come to start a line.
        if wrap and len(lines[-1]) + len(group) >= _WIDTH and not re.match("[A-Z:]", group):
            lines.append(" ")
        lines[-1] += f" {group}"
    return " \\\n".join(lines)


def _quoted(words: list[str]) -> str:
    pieces = (_LOG_COMMAND.split(without_canaries(word)) for word in words)
    return " ".join("".join(map(quoted, word)) for word in pieces)


def _shown_left_out(launch: Launch) -> Iterator[list[str]]:
    if letters := "".join(letter for letter in "dit" if Flag(SHORT[letter]) in launch.left_out):
        yield [f"-{letters}"]
    clustered = [Flag(SHORT[letter]) for letter in letters]
    yield from (_spell(flag) for flag in launch.left_out if flag not in clustered)


def _shown_variables(launch: Launch) -> Iterator[list[str]]:
    files_are_named = any(flag.name in ("--env-file", "--secret") for flag in launch.left_out)
    for variable in launch.environment:
        if variable.origin is Origin.LITERAL and not variable.secret:
            yield ["-e", f"{variable.name}={variable.value or ''}"]
        elif variable.origin is not Origin.FILE or not files_are_named:
            yield ["-e", variable.name]


def _image_and_command(launch: Launch) -> list[str]:
    # Docker's --entrypoint is one word, so the others lead the command.
    words = [launch.image, *(launch.entrypoint or ())[1:], *(launch.command or ())]
    return ["--", *words] if launch.image.startswith("-") else words


def _flags(launch: Launch, engine: EngineFacts | None) -> Iterator[list[str]]:
    lacks_podmans = engine is not None and not engine.flavour.podman_flags
    switches = {
        "--privileged": launch.privileged,
        "--read-only": launch.read_only,
        "--init": launch.init,
        "--publish-all": launch.publish_all,
    }
    settings = {
        "--user": launch.user,
        "--userns": launch.userns,
        "--network": launch.network,
        "--pid": launch.pid,
        "--ipc": launch.ipc,
        "--uts": launch.uts,
        "--cgroupns": launch.cgroupns,
        "--pids-limit": launch.pids_limit,
        "--workdir": launch.workdir,
    }
    lists = {
        "--group-add": launch.groups,
        "--cap-drop": launch.cap_drop,
        "--cap-add": launch.cap_add,
        "--security-opt": launch.security_options,
        "--ulimit": launch.ulimits,
    }
    yield from ([name] for name, on in switches.items() if on)
    yield from ([f"{name}={value}"] for name, value in settings.items() if value is not None)
    yield from ([f"{name}={value}"] for name, values in lists.items() for value in values)
    yield from ([device_flag(device)] for device in launch.devices)
    if launch.entrypoint is not None:
        yield [f"--entrypoint={''.join(launch.entrypoint[:1])}"]
    for flag in launch.flags:
        if not (lacks_podmans and flag.name in PASSED_TO_PODMAN):
            yield _spell(flag)
    yield from (["-p", spell_port(port)] for port in launch.ports)
    yield from (_spell_mount(mount, engine) for mount in launch.mounts)


def device_flag(device: str) -> str:
    """Spells one of a launch's devices as --gpus, --device-cgroup-rule or --device."""
    if device.startswith("gpus="):
        return f"--{device}"
    return f"--device-cgroup-rule={device}" if re.match("[abc] ", device) else f"--device={device}"


def _spell(flag: Flag) -> list[str]:
    if flag.value is None:
        return [flag.name]
    joined = flag.name in SWITCHES or not flag.value or flag.value.startswith("-")
    return [f"{flag.name}={flag.value}"] if joined else [flag.name, flag.value]


def _spell_mount(mount: Mount, engine: EngineFacts | None = None) -> list[str]:
    """The short spelling, wherever it can say the same."""
    if mount.kind is not MountKind.BIND:
        mount = replace(mount, recursive=True)
    options = ",".join(("ro",) * mount.read_only + mount.options)
    anonymous = mount.kind is MountKind.VOLUME and not mount.source
    is_plain = mount.recursive and not (mount.subpath or (anonymous and options))
    if ":" in mount.source + mount.target or not is_plain:
        line = io.StringIO()
        csv.writer(line).writerow(_mount_fields(mount, engine))
        return ["--mount", line.getvalue().removesuffix("\r\n")]
    flag = "--tmpfs" if mount.kind is MountKind.TMPFS else "-v"
    return [flag, ":".join(filter(None, (mount.source, mount.target, options)))]


def _mount_fields(mount: Mount, engine: EngineFacts | None) -> Iterator[str]:
    yield f"type={mount.kind}"
    if mount.source:
        yield f"source={mount.source}"
    yield f"target={mount.target}"
    if mount.read_only:
        yield "readonly"
    if mount.subpath:
        key = "subpath" if engine and engine.flavour.podman_flags else "volume-subpath"
        yield f"{key}={mount.subpath}"
    if not mount.recursive:
        is_renamed = engine is not None and engine.has_bind_recursive
        yield "bind-recursive=disabled" if is_renamed else "bind-nonrecursive"
    for option in mount.options:
        if option in PROPAGATIONS:
            yield f"bind-propagation={option}"
        elif option.startswith(("size=", "mode=")):
            yield f"tmpfs-{option}"
        elif option in ("z", "Z"):
            # Docker's --mount cannot relabel.
            if engine and engine.flavour.podman_flags:
                yield "relabel=shared" if option == "z" else "relabel=private"
        elif mount.kind is not MountKind.TMPFS or option not in ("nosuid", "nodev"):
            yield _AS_MOUNT_FIELD.get(option, option)
