"""Applies to a container what the `.volume`, `.network` and `.build` units that it needs make."""

import os
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.launch.mounts import with_driver
from conformance.launch.quadlet.command import Command
from conformance.launch.switches import is_on
from conformance.model.launch import (
    Build,
    Flag,
    Launch,
    MountKind,
    NamedNetwork,
    Unreproducible,
    Variable,
    with_unreproducible,
)

_SHORT = {"-d": "--driver", "-o": "--opt", "-f": "--file", "-t": "--tag"}
_PASSED_TO_BUILD = ("--env", "--label", "--network", "--annotation")
_READ_OF_BUILD = ("--build-arg", "--file", "--tag", "--target")
#: The image holds the same with or without these.
_SPENT_ON_BUILD = ("--pull", "--force-rm", "--retry", "--retry-delay")


def with_resource(launch: Launch, kind: str, command: Command) -> Launch:
    """Gives the launch as it is once a unit has run. `kind` is that unit's suffix."""
    match kind:
        case ".volume":
            return _with_volume(launch, command.arguments)
        case ".network":
            return _with_network(launch, command.arguments)
        case ".build":
            return _with_build(launch, command)
    return launch


def _with_volume(launch: Launch, words: Sequence[str]) -> Launch:
    flags, _ = _split(words, ("--driver", "--opt", "--label"))
    driver = _last(flags, "--driver") or "local"
    mounts = []
    for mount in launch.mounts:
        is_this = (mount.kind, mount.source) == (MountKind.VOLUME, words[-1])
        made = with_driver(mount, driver, _options(flags), None) if is_this else mount
        if isinstance(made, Unreproducible):
            launch, made = with_unreproducible(launch, made), mount
        mounts.append(made)
    return replace(launch, mounts=tuple(mounts))


def _with_network(launch: Launch, words: Sequence[str]) -> Launch:
    flags, _ = _split(words, ("--driver", "--opt", "--label"))
    options = _options(flags)
    options |= {"dns": "false"} if _is_set(flags, "--disable-dns") else {}
    options |= {"ipv6": "true"} if _is_set(flags, "--ipv6") else {}
    driver = _last(flags, "--driver") or "bridge"
    made = NamedNetwork(words[-1], driver, _is_set(flags, "--internal"), tuple(options.items()))
    networks = tuple(made if each.name == made.name else each for each in launch.networks)
    is_internal = bool(networks) and all(each.internal for each in networks)
    return replace(launch, networks=networks, internal_network=is_internal)


def _with_build(launch: Launch, command: Command) -> Launch:
    words = command.arguments[command.arguments.index("build") + 1 :]
    flags, rest = _split(words, (*_PASSED_TO_BUILD, *_READ_OF_BUILD, "--retry", "--retry-delay"))
    if Flag("--tag", launch.image) not in flags:
        return launch
    known = (*_PASSED_TO_BUILD, *_READ_OF_BUILD, *_SPENT_ON_BUILD)
    unsupported = [flag.name for flag in flags if flag.name not in known]
    file, context = _last(flags, "--file"), "".join(rest[-1:])
    if "://" in file + context:
        # A remote context's address can hold a password, so it is not kept.
        file, context, unsupported = "", "", [*unsupported, "a remote context"]
    folder = command.folder / (context or os.path.dirname(file))
    arguments = (f.value.partition("=") for f in flags if f.name == "--build-arg" and f.value)
    build = Build(
        folder,
        _recipe(command.folder, folder, file),
        tuple(Variable(n, v if given else command.environ.get(n)) for n, given, v in arguments),
        _last(flags, "--target") or None,
        flags=tuple(flag for flag in flags if flag.name in _PASSED_TO_BUILD),
        unsupported=tuple(dict.fromkeys(unsupported)),
    )
    return replace(launch, build=build)


def _recipe(cwd: Path, context: Path, named: str) -> Path:
    usual = [context / "Containerfile", context / "Dockerfile"]
    places = [cwd / named, context / named] if named else usual
    return next(filter(os.path.isfile, places), places[0])


def _split(words: Sequence[str], valued: Collection[str]) -> tuple[list[Flag], list[str]]:
    flags, others, rest = [], [], deque(words)
    while rest:
        word = rest.popleft()
        name, is_joined, value = word.partition("=")
        if name[:2] in _SHORT and len(name) > 2:
            name, is_joined, value = name[:2], "=", word[2:]
        name = _SHORT.get(name, name)
        if not name.startswith("-"):
            others.append(word)
        elif is_joined:
            flags.append(Flag(name, value))
        else:
            flags.append(Flag(name, rest.popleft() if name in valued and rest else None))
    return flags, others


def _last(flags: Sequence[Flag], name: str) -> str:
    return next((flag.value or "" for flag in reversed(flags) if flag.name == name), "")


def _is_set(flags: Sequence[Flag], name: str) -> bool:
    return next((is_on(name, flag.value) for flag in reversed(flags) if flag.name == name), False)


def _options(flags: Sequence[Flag]) -> dict[str, str]:
    return dict((flag.value or "").partition("=")[::2] for flag in flags if flag.name == "--opt")
