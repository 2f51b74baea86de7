"""Turns one resolved service into a launch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from conformance.base.errors import BadInput
from conformance.launch.compose import keys
from conformance.launch.compose.build import read_build
from conformance.launch.compose.network import read_port, with_service_networks
from conformance.launch.compose.podman_keys import podman_flags
from conformance.launch.compose.sources import Sources
from conformance.launch.compose.storage import with_grant, with_volume, with_volumes_from
from conformance.launch.compose.variables import Variables
from conformance.launch.flag_effects import with_flags
from conformance.launch.isolation import NAMESPACES
from conformance.launch.mounts import MOUNT_PROMISES
from conformance.model.launch import (
    Form,
    Hook,
    Launch,
    Unreproducible,
    with_difference,
    with_unreproducible,
)
from conformance.model.promises import Promise

PROVIDER = "a provider is a program that runs on the host, and it is never run"
POST_START = "post_start is run only where the policy has [network], to measure the network"
_HOOKS = ("pre_start", "post_start")


@dataclass(frozen=True)
class Resolved:
    """A project as Compose printed it, beside what its files said."""

    model: Mapping[str, Any]
    sources: Sources
    variables: Variables


def read_service(name: str, project: Resolved, earlier: Mapping[str, Launch]) -> Launch:
    """Reads one service into a launch. `earlier` holds the services that it depends on."""
    service = project.model["services"][name]
    first = project.sources.files[0]
    launch = Launch(
        image=service.get("image") or f"{project.model['name']}-{name}",
        form=Form.COMPOSE,
        project=project.sources.folder,
        origin=str(first),
        service=name,
        build=read_build(service["build"], project.variables) if "build" in service else None,
        entrypoint=_words(service.get("entrypoint")),
        command=_words(service.get("command")) or None,
        environment=project.variables.of_service(name, service.get("environment", {})),
        podman_flags=podman_flags(name, project.sources),
        ports=tuple(map(read_port, service.get("ports", ()))),
        hooks=tuple(
            _hook(name, each, project)
            for each in service.get("post_start", ())
            if each.get("command")
        ),
    )
    for key, value in service.items():
        try:
            launch = _with_key(launch, key, value, project.model)
        except BadInput as error:
            cause = str(error).split(": ", 1)[-1]
            place = project.sources.place(name, key)
            raise BadInput(f"{place}: services.{name}.{key}: {cause}") from None
    for written in service.get("volumes_from", ()):
        launch = with_volumes_from(launch, written, earlier)
    if owner := earlier.get(service.get("network_mode", "").removeprefix("service:")):
        launch = replace(launch, internal_network=owner.internal_network)
    return launch


def _words(words: list[str] | None) -> tuple[str, ...] | None:
    return None if words is None else tuple(words)


def _hook(service: str, hook: Mapping[str, Any], project: Resolved) -> Hook:
    return Hook(
        "post_start",
        tuple(hook["command"]),
        hook.get("user") or None,
        hook.get("working_dir") or None,
        project.variables.of_hook(service, hook.get("environment", {})),
        bool(hook.get("privileged")),
    )


def _with_key(launch: Launch, key: str, value: Any, model: Mapping[str, Any]) -> Launch:
    match key:
        case "volumes":
            for volume in value:
                launch = with_volume(launch, volume, model)
        case "secrets" | "configs":
            for grant in value:
                launch = with_grant(launch, key, grant, model)
        case "networks":
            return with_service_networks(launch, model)
        case "network_mode" if value.startswith("service:"):
            return replace(launch, network=value)
        case "pid" | "ipc" if value.startswith("service:"):
            return with_unreproducible(launch, _shared_namespace(key, value))
        case "provider":
            part = Unreproducible(key, PROVIDER, "measure a service that has an image")
            return with_unreproducible(launch, part)
        case _ if key in _HOOKS and any(hook.get("privileged") for hook in value):
            return with_unreproducible(launch, _privileged_hook(key))
        case "post_start":
            return with_difference(launch, POST_START)
        case _ if key in keys.LEFT_OUT:
            return with_difference(launch, f"{key} is left out: {keys.LEFT_OUT[key]}")
        case _ if (flags := keys.flags_for(key, value)) is not None:
            return with_flags(launch, flags, {})
        case _ if key not in keys.WITHOUT_A_FLAG and not key.startswith("x-"):
            reason = "this key is not known, so it could open anything"
            part = Unreproducible(key, reason, f"measure the service without {key}")
            return with_unreproducible(launch, part)
    return launch


def _shared_namespace(key: str, value: str) -> Unreproducible:
    return Unreproducible(
        f"{key}: {value}",
        "that service's namespace is not joined",
        f"measure the service without {key}",
        NAMESPACES[f"--{key}"],
    )


def _privileged_hook(key: str) -> Unreproducible:
    return Unreproducible(
        f"the privileged {key} hook",
        "it could change any mount, and mounts are measured without hooks",
        "drop `privileged` from the hook, or do its work in the image",
        (*MOUNT_PROMISES, Promise.READ_ONLY_ROOT, Promise.NO_CAPABILITIES),
    )
