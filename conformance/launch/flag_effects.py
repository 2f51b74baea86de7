"""What each flag does to a launch."""

import difflib
import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from conformance.base.errors import BadInput
from conformance.launch import flags as table
from conformance.launch.environment import inherited, merged, parse_variable, read_env_file
from conformance.launch.isolation import NAMESPACES, with_namespace, with_security_option
from conformance.launch.mounts import MOUNT_PROMISES, parse_mount, parse_tmpfs, parse_volume
from conformance.launch.networks import with_endpoint_flags
from conformance.launch.ports import parse_port
from conformance.model.engine import is_gvisor
from conformance.model.launch import (
    Flag,
    Launch,
    Mount,
    MountKind,
    Origin,
    Port,
    Unreproducible,
    Variable,
    with_difference,
    with_unreproducible,
    without,
)
from conformance.model.promises import Promise

ENGINE_SOCKET = "/var/run/docker.sock"
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy")
_ACTING_ANNOTATIONS = ("io.podman.", "io.containers.", "run.oci.", "cdi.k8s.io", "org.systemd.")
#: Whatever their order, -e overrides an env file, which overrides what the host passes on.
_PRECEDENCE = {"--http-proxy": 1, "--env-host": 1, "--env-file": 2, "--env": 3}
_REPEATABLE = ("--expose", "--sysctl", "--cgroup-conf", "--env-merge", "--unsetenv")
_ID_MAPS = ("--uidmap", "--gidmap")


def with_flags(launch: Launch, flags: Sequence[Flag], environ: Mapping[str, str]) -> Launch:
    """Applies `run` flags to a launch. Raises BadInput, with the flag's name, for a bad value."""
    last = {flag.name: place for place, flag in enumerate(flags)}
    standing = [
        flag
        for place, flag in enumerate(flags)
        if flag.name not in table.SWITCHES or place == last[flag.name]
    ]
    for flag in sorted(standing, key=lambda flag: _PRECEDENCE.get(flag.name, 0)):
        try:
            launch = _with_flag(launch, flag, environ)
        except BadInput as error:
            raise BadInput(f"{flag.name}: {error}") from None
    launch = with_endpoint_flags(launch, flags)
    return replace(_with_exposed_ports(launch), environment=merged(launch.environment))


def _with_exposed_ports(launch: Launch) -> Launch:
    """--publish-all publishes what --expose names, on every interface, unless -p says where."""
    exposed = [f.value or "" for f in launch.flags if f.name == "--expose" and launch.publish_all]
    ports = [parse_port(text) for value in exposed for text in value.split(",")]
    placed = {Port(port.container_port, protocol=port.protocol) for port in launch.ports}
    return _add(launch, "ports", (port for port in ports if port not in placed))


def _with_flag(launch: Launch, flag: Flag, environ: Mapping[str, str]) -> Launch:
    name = flag.name
    if name in _PRECEDENCE:
        return _with_variables(launch, flag, environ)
    if name in NAMESPACES:
        return with_namespace(launch, name, flag.value or "")
    if name in table.UNDERSTOOD:
        return _understand(launch, flag)
    if name in table.PASSED_ON or name in table.PASSED_TO_PODMAN:
        return _pass_on(launch, flag)
    if name == "--add-host":
        # Compose prints NAME=ADDRESS, which older engines refuse.
        flag = Flag(name, re.sub(r"^([^:=]+)=\[?([^\]]*)\]?$", r"\1:\2", flag.value or ""))
    if name in table.OF_THE_CLIENT or name in table.LEFT_OUT:
        return without(launch, flag, table.LEFT_OUT.get(name, ""))
    if name in table.BLOCKED:
        does_nothing = flag in (Flag("--rootfs", "false"), Flag("--preserve-fds", "0"))
        return launch if does_nothing else _block(launch, flag, *table.BLOCKED[name])
    nearest = difflib.get_close_matches(name, table.KNOWN, n=1, cutoff=0.8)
    fix = f"did you mean {nearest[0]}?" if nearest else f"measure the launch without {name}"
    part = Unreproducible(name, "this flag is not known, so it could open anything", fix)
    return with_unreproducible(launch, part)


def _understand(launch: Launch, flag: Flag) -> Launch:
    name, value = flag.name, flag.value or ""
    field = name.removeprefix("--").replace("-", "_")
    match name:
        case "--init" | "--privileged" | "--publish-all" | "--read-only":
            return _set(launch, field, flag.value is None)
        case "--user" | "--workdir":
            return _set(launch, field, value or None)
        case "--entrypoint":
            return replace(launch, entrypoint=_entrypoint(value))
        case "--cap-add" | "--cap-drop":
            names = (each.strip().upper().removeprefix("CAP_") for each in value.split(","))
            return _add(launch, field, filter(None, names))
        case "--group-add":
            return _add(launch, "groups", filter(None, value.split(",")))
        case "--device" | "--device-cgroup-rule":
            return _add(launch, "devices", [value])
        case "--gpus":
            return _add(launch, "devices", [f"gpus={value}"])
        case "--publish":
            ports = [value] if "=" in value else value.split(",")
            return _add(launch, "ports", map(parse_port, ports))
        case "--pids-limit":
            if not re.fullmatch(r"[-+]?[0-9]{1,18}", value):
                raise BadInput(f"expected a whole number, not {value!r}")
            return replace(launch, pids_limit=int(value))
        case "--ulimit":
            limits = {each.partition("=")[0]: each for each in (*launch.ulimits, *value.split(","))}
            return replace(launch, ulimits=tuple(limits.values()))
        case "--security-opt":
            return with_security_option(launch, value)
        case "--volume":
            return _with_mount(launch, parse_volume(value, launch.project))
        case "--mount":
            return _with_mount(launch, parse_mount(value, launch.project))
        case "--tmpfs":
            return _with_mount(launch, parse_tmpfs(value))
        case "--use-api-socket" if flag.value is None:
            return _with_mount(launch, Mount(MountKind.BIND, ENGINE_SOCKET, ENGINE_SOCKET))
        case "--secret":
            return _with_secret(launch, value)
        case "--cgroups" if value == "disabled":
            return _pass_on(launch, flag)
        case "--volume-driver" if value not in ("", "local"):
            return _block(launch, flag, "a driver can mount any storage", MOUNT_PROMISES)
        case "--runtime" if is_gvisor(value) or value in ("runc", "crun"):
            return _pass_on(launch, flag)
        case "--runtime" if value:
            return _block(launch, flag, "another runtime draws another boundary", ())
        case "--annotation" if value.startswith(_ACTING_ANNOTATIONS):
            return _block(launch, flag, "this one is an order to the runtime", ())
        case _:
            return without(launch, flag, "the engine's default is used")


def _set(launch: Launch, field: str, value: Any) -> Launch:
    return replace(launch, **{field: value})


def _add(launch: Launch, field: str, values: Iterable[object]) -> Launch:
    return _set(launch, field, tuple(dict.fromkeys((*getattr(launch, field), *values))))


def _pass_on(launch: Launch, flag: Flag) -> Launch:
    repeatable = flag.name in _REPEATABLE + _ID_MAPS
    others = [each for each in launch.flags if repeatable or each.name != flag.name]
    return replace(launch, flags=(*others, flag))


def _block(launch: Launch, flag: Flag, reason: str, promises: tuple[Promise, ...]) -> Launch:
    part = Unreproducible(flag.name, reason, f"measure the launch without {flag.name}", promises)
    return with_unreproducible(without(launch, flag), part)


def _entrypoint(text: str) -> tuple[str, ...]:
    """Podman reads a JSON list of strings as the words."""
    try:
        words = json.loads(text)
    except (ValueError, RecursionError):
        words = None
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return tuple(words)
    return (text,) if text else ()


def _with_mount(launch: Launch, mount: Mount | Unreproducible) -> Launch:
    if isinstance(mount, Unreproducible):
        return with_unreproducible(launch, mount)
    anonymous = Mount(MountKind.VOLUME, mount.target)
    earlier = next((each for each in launch.mounts if each.target == mount.target), None)
    if earlier and mount == anonymous:
        return launch
    if earlier and earlier not in (mount, anonymous) and (earlier.source or mount.source):
        raise BadInput(f"{mount.target} is mounted twice, which the engines refuse; keep one")
    return replace(launch, mounts=(*(m for m in launch.mounts if m is not earlier), mount))


def _with_secret(launch: Launch, text: str) -> Launch:
    fields = dict(field.partition("=")[::2] for field in text.split(","))
    # Unquoted, the word after the flag would be hidden as its value.
    said = "`--secret` is left out: the engine's secrets are never read"
    launch = with_difference(without(launch, Flag("--secret", text)), said)
    name = fields.get("target") or fields.get("source") or text.partition(",")[0]
    if fields.get("type") != "env":
        return _add(launch, "secret_paths", [posixpath.join("/run/secrets", name)])
    return _add(launch, "environment", [Variable(name, None, Origin.FILE, secret=True)])


def _with_variables(launch: Launch, flag: Flag, environ: Mapping[str, str]) -> Launch:
    if flag.name == "--env":
        variables = parse_variable(flag.value or "", environ)
    elif flag.name == "--env-file":
        variables, differences = read_env_file(launch.project / (flag.value or ""), environ)
        launch = reduce(with_difference, differences, without(launch, flag))
    elif flag.value == "false":
        return without(launch, flag)
    else:
        passed = [name for name in environ if flag.name == "--env-host" or name.lower() in _PROXIES]
        variables = inherited(sorted(passed), environ)
    return replace(launch, environment=(*launch.environment, *variables))
