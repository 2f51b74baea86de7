"""Lists what a devcontainer.json says, with what a feature adds at that feature's line."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from conformance.launch.devcontainer import base, features
from conformance.launch.devcontainer.document import Document, read_document
from conformance.launch.devcontainer.settings import Metadata
from conformance.launch.devcontainer.variables import Variables
from conformance.launch.places.written import SERVICE, Written, flags_among, written

Keys = tuple[str | int, ...]
#: A flag's name, its value, and the keys that lead to where it is written.
_Said = tuple[str, str, Keys]

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[][{},]|[^][{},:\s"'/]+""",
    re.DOTALL,
)


def in_devcontainer(path: Path, environ: Mapping[str, str]) -> list[Written]:
    """Lists a devcontainer's own settings. Those of its compose files are not among them."""
    document = read_document(path)
    variables = base.variables_of(document, environ)
    lines = lines_of(document.text)
    said = [*_of_the_features(document), *_of_a_layer(document.settings)]
    if document.settings.docker_compose_file is None:
        said += _of_the_container(document, variables)
    return [
        # A feature that another one depends on has no line of its own.
        written(name, variables.real(text), document.path, line)
        for name, text, keys in said
        if (line := lines.get(keys) or lines.get(keys[:1]))
    ]


def lines_of(text: str) -> dict[Keys, int]:
    """Gives the line of each key and each item in valid JSON with comments."""
    lines: dict[Keys, int] = {}
    keys: list[str | int] = []
    line, counted, is_first = 1, 0, False
    for found in _TOKEN.finditer(text):
        token = found[0]
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        if token.startswith("/"):
            continue
        if token in ("]", "}"):
            keys.pop()
        elif is_first:
            keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else _unquoted(token)
            lines[tuple(keys)] = line
        if token in ("[", "{"):
            keys.append(-1 if token == "[" else "")
        is_first = token in ("[", "{", ",")
    return lines


def _unquoted(token: str) -> str:
    with suppress(ValueError):
        return str(json.loads(token))
    return token.strip("\"'")


def _of_the_features(document: Document) -> Iterator[_Said]:
    for layer in features.resolve(document, ()).layers:
        keys = ("features", layer.id or "")
        yield from ((name, text, keys) for name, text, _ in _of_a_layer(layer))
    yield from (("feature", name, ("features", name)) for name in document.settings.features)


def _of_a_layer(layer: Metadata) -> Iterator[_Said]:
    for index, mount in enumerate(layer.mounts):
        text = mount if isinstance(mount, str) else f"source={mount.source},target={mount.target}"
        yield "mount", text, ("mounts", index)
    for index, option in enumerate(layer.security_opt):
        yield "security-opt", option, ("securityOpt", index)
    for index, capability in enumerate(layer.cap_add):
        yield "cap-add", capability, ("capAdd", index)
    for key, names in (("containerEnv", layer.container_env), ("remoteEnv", layer.remote_env)):
        yield from (("env", name, (key, name)) for name in names)
    if layer.cap_add:
        yield "cap-add", "", ("capAdd",)
    if layer.privileged:
        yield "privileged", "", ("privileged",)
    if layer.host_requirements.gpu:
        yield "gpus", "", ("hostRequirements", "gpu")
    if layer.container_user:
        yield "user", layer.container_user, ("containerUser",)
    if layer.remote_user:
        yield "user", layer.remote_user, ("remoteUser",)


def _of_the_container(document: Document, variables: Variables) -> Iterator[_Said]:
    """What has an effect only where there is no compose file."""
    settings = document.settings
    if settings.workspace_mount:
        yield "mount", settings.workspace_mount, ("workspaceMount",)
    ports = settings.app_port if isinstance(settings.app_port, list) else [settings.app_port]
    for index, port in enumerate(ports):
        yield "publish", f"127.0.0.1::{port}" if isinstance(port, int) else port, ("appPort", index)
    words = [(variables.real(word), index) for index, word in enumerate(settings.run_args)]
    yield from ((name, text, ("runArgs", index)) for name, text, index in flags_among(words))
    key = (
        "build" if settings.build.dockerfile else "dockerFile" if settings.docker_file else "image"
    )
    yield from ((name, "", (key,)) for name in ("image", SERVICE))
