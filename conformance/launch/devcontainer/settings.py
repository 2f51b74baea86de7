"""The keys of a devcontainer.json, typed, and how several sets of them merge."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from conformance.base.errors import BadInput
from conformance.launch.jsonc import line_of_key

Text = str | int | float | bool | None
Command = str | list[Any] | dict[str, Any] | None


class MountObject(Struct, frozen=True):
    """An entry of `mounts` that is written as an object, and not as a string."""

    target: str
    type: str = "volume"
    source: str = ""


class BuildSettings(Struct, frozen=True):
    """The keys under `build`."""

    dockerfile: str | None = None
    context: str | None = None
    args: dict[str, Text] = {}
    target: str | None = None
    options: list[str] = []


class Requirements(Struct, frozen=True):
    """The one key under `hostRequirements` that changes a launch."""

    gpu: bool | str | dict[str, Any] = False


class Metadata(Struct, frozen=True, rename="camel"):
    """The settings that a devcontainer.json, an image's label and a feature can all give."""

    #: A feature's reference.
    id: str | None = None
    entrypoint: str | None = None
    init: bool | None = None
    privileged: bool | None = None
    cap_add: list[str] = []
    security_opt: list[str] = []
    mounts: list[str | MountObject] = []
    container_env: dict[str, Text] = {}
    remote_env: dict[str, Text] = {}
    container_user: str | None = None
    remote_user: str | None = None
    update_remote_user_uid: bool | None = msgspec.field(default=None, name="updateRemoteUserUID")
    override_command: bool | None = None
    forward_ports: list[int | str] = []
    host_requirements: Requirements = Requirements()
    on_create_command: Command = None
    update_content_command: Command = None
    post_create_command: Command = None
    post_start_command: Command = None
    post_attach_command: Command = None


class Feature(Metadata, frozen=True):
    """The keys of a devcontainer-feature.json."""

    depends_on: dict[str, Any] = {}


class Settings(Metadata, frozen=True):
    """The keys of a devcontainer.json."""

    image: str | None = None
    build: BuildSettings = BuildSettings()
    #: The older spelling of build.dockerfile and build.context.
    docker_file: str | None = None
    context: str | None = None
    docker_compose_file: str | list[str] | None = None
    service: str | None = None
    run_services: list[str] | None = None
    run_args: list[str] = []
    app_port: int | str | list[int | str] = []
    workspace_mount: str | None = None
    workspace_folder: str | None = None
    features: dict[str, Any] = {}
    initialize_command: Command = None


#: The commands that run in the container: each key, and its field.
LIFECYCLE = {
    "onCreateCommand": "on_create_command",
    "updateContentCommand": "update_content_command",
    "postCreateCommand": "post_create_command",
    "postStartCommand": "post_start_command",
    "postAttachCommand": "post_attach_command",
}
#: These only tell an editor how to behave.
_OF_THE_EDITOR = """
    $schema customizations extensions name otherPortsAttributes overrideFeatureInstallOrder
    portsAttributes secrets settings shutdownAction userEnvProbe waitFor
"""
KNOWN = frozenset((*Settings.__struct_encode_fields__, *_OF_THE_EDITOR.split()))

T = TypeVar("T", bound=Metadata)


def typed(value: Any, kind: type[T], name: str, text: str = "") -> T:
    """Converts parsed JSON to `kind`, or raises BadInput. `text`, its source, gives the line."""
    if not isinstance(value, dict):
        raise BadInput(f"{name}: line 1: expected an object, in braces")
    try:
        return msgspec.convert({k: v for k, v in value.items() if v is not None}, kind)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$.")
        path = path.removesuffix("`")
        key = re.split(r"[.\[]", path)[0]
        cause = cause[:1].lower() + cause[1:]
        raise BadInput(f"{place(name, text, key)}: {path}: {cause}") from None


def place(name: str, text: str, key: str) -> str:
    """Names a file, and the line of its text on which the key is written if that is found."""
    line = line_of_key(text, key)
    return f"{name}: line {line}" if line else name


def merge(layers: Sequence[Metadata]) -> Metadata:
    """Merges layers of settings. Privileges and lists add up; otherwise the last to speak wins."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name in Metadata.__struct_fields__:
            value, before = getattr(layer, name), merged.get(name)
            if name in ("init", "privileged"):
                merged[name] = before or value
            elif name == "host_requirements":
                merged[name] = value if value.gpu or before is None else before
            elif name.endswith("_env"):
                merged[name] = (before or {}) | value
            elif name in ("cap_add", "security_opt", "mounts", "forward_ports"):
                merged[name] = (before or []) + value
            elif value not in (None, ""):
                merged[name] = value
    return Metadata(**merged)
