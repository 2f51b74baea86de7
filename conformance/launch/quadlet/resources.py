"""Applies to a container what the `.volume`, `.network` and `.build` units that it needs make."""

import os
from dataclasses import replace
from pathlib import Path

from conformance.launch.creations import CREATE_VALUED, read_network, read_volume, with_volumes
from conformance.launch.networks import as_made, with_networks
from conformance.launch.options import Options
from conformance.launch.quadlet.command import Command
from conformance.model.launch import Build, Flag, Launch, NamedNetwork, Variable

_PASSED_TO_BUILD = ("env", "label", "network", "annotation")
_READ_OF_BUILD = ("build-arg", "file", "tag", "target")
#: The image holds the same with or without these.
_SPENT_ON_BUILD = ("pull", "force-rm", "retry", "retry-delay")
_BUILD_VALUED = f"{' '.join(_PASSED_TO_BUILD)} build-arg f/file t/tag target retry retry-delay"


def with_resource(launch: Launch, kind: str, command: Command) -> Launch:
    """Gives the launch as it is once a unit has run. `kind` is that unit's suffix."""
    words = command.arguments
    match kind:
        case ".volume":
            return with_volumes(launch, {words[-1]: read_volume(Options(words, CREATE_VALUED))})
        case ".network":
            return _with_network(launch, read_network(words[-1], Options(words, CREATE_VALUED)))
        case ".build":
            return _with_build(launch, command)
    return launch


def _with_network(launch: Launch, made: NamedNetwork) -> Launch:
    networks = [as_made(each, made) if each.name == made.name else each for each in launch.networks]
    is_internal = bool(networks) and all(each.internal for each in networks)
    return replace(with_networks(launch, networks), internal_network=is_internal)


def _with_build(launch: Launch, command: Command) -> Launch:
    options = Options(command.arguments[command.arguments.index("build") + 1 :], _BUILD_VALUED)
    if launch.image not in options.every("tag"):
        return launch
    known = (*_PASSED_TO_BUILD, *_READ_OF_BUILD, *_SPENT_ON_BUILD)
    unsupported = [f"--{name}" for name, _ in options.given if name not in known]
    file, context = options.last("file"), "".join(options.rest[-1:])
    if "://" in file + context:
        # A remote context's address can hold a password, so it is not kept.
        file, context, unsupported = "", "", [*unsupported, "a remote context"]
    folder = command.folder / (context or os.path.dirname(file))
    arguments = (each.partition("=") for each in options.every("build-arg") if each)
    build = Build(
        folder,
        _recipe(command.folder, folder, file),
        tuple(Variable(n, v if given else command.environ.get(n)) for n, given, v in arguments),
        options.last("target") or None,
        flags=tuple(Flag(f"--{n}", value) for n, value in options.given if n in _PASSED_TO_BUILD),
        unsupported=tuple(dict.fromkeys(unsupported)),
    )
    return replace(launch, build=build)


def _recipe(cwd: Path, context: Path, named: str) -> Path:
    usual = [context / "Containerfile", context / "Dockerfile"]
    places = [cwd / named, context / named] if named else usual
    return next(filter(os.path.isfile, places), places[0])
