"""Lists what compose files say of each service, with a later definition after an earlier one."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput
from conformance.launch.compose.document import Document, listed, mapping, read_documents
from conformance.launch.compose.env_files import read_env_file
from conformance.launch.compose.storage import GRANTED_IN
from conformance.launch.places.written import SERVICE, Written, filled, written
from conformance.model.launch import MEASURED

#: The keys whose flag is not the key itself with dashes.
_FLAGS = {
    "build": "image",
    "devices": "device",
    "device_cgroup_rules": "device",
    "environment": "env",
    "mem_limit": "memory",
    "network_mode": "network",
    "networks": "network",
    "ports": "publish",
    "ulimits": "ulimit",
    "userns_mode": "userns",
    "volumes": "volume",
}
_UNDER_DEPLOY = {
    ("limits", "pids"): "pids-limit",
    ("limits", "memory"): "memory",
    ("reservations", "devices"): "gpus",
}


@dataclass(frozen=True)
class Definition:
    """One service in one document."""

    document: Document
    name: str

    @property
    def body(self) -> dict[str, Any]:
        return mapping(mapping(self.document.data.get("services")).get(self.name))


def in_compose(files: Sequence[Path], measured: str, environ: Mapping[str, str]) -> list[Written]:
    """Lists the settings in a project's files, which are in the order that Compose reads them."""
    documents: list[Document] = []
    values = dict(environ)
    for path in dict.fromkeys(files):
        try:
            documents += read_documents(path)
        except BadInput:
            with suppress(BadInput):
                values = dict(read_env_file(path)) | values
    defined = [Definition(document, name) for document in documents for name in document.services]
    lineages = [_lineage(each, documents, values) for each in defined]
    # A file that is only extended may have services of the same names, which never start.
    bases = {base.document.path for own, *rest in lineages for base in rest if _apart(base, own)}
    found: list[Written] = []
    starts: dict[str, Written] = {}
    for lineage in lineages:
        own = lineage[0]
        if own.document.path in bases and own.document is not documents[0]:
            continue
        service = MEASURED if own.name == measured else own.name
        line = own.document.lines["services", own.name]
        starts.setdefault(service, Written(SERVICE, "", own.document.path, line, service))
        for definition in reversed(lineage):
            found += (replace(each, service=service) for each in _settings(definition, values))
    options = (each for document in documents for each in _network_options(document))
    return [*found, *options, *starts.values()]


def _apart(one: Definition, other: Definition) -> bool:
    return one.document.path != other.document.path


def _lineage(
    definition: Definition, documents: Sequence[Document], values: Mapping[str, str]
) -> list[Definition]:
    """The definition, and then each one that it extends."""
    lineage = [definition]
    seen = set()
    while (extends := lineage[-1].body.get("extends")) and id(extends) not in seen:
        seen.add(id(extends))
        fields = extends if isinstance(extends, dict) else {"service": extends}
        document = lineage[-1].document
        if file := fields.get("file"):
            path = Path(os.path.normpath(document.path.parent / filled(str(file), values)))
            if not (named := [each for each in documents if each.path == path]):
                break
            document = named[-1]
        lineage.append(Definition(document, filled(str(fields.get("service")), values)))
    return lineage


def _settings(definition: Definition, values: Mapping[str, str]) -> Iterator[Written]:
    file, lines = definition.document.path, definition.document.lines
    start = ("services", definition.name)
    for key, body in definition.body.items():
        line = lines[*start, key]
        name = _FLAGS.get(key, key.replace("_", "-"))
        items = body.items() if isinstance(body, dict) else enumerate(listed(body))
        for index, item in items:
            flag, text = (name, str(index)) if isinstance(body, dict) else _flag(key, name, item)
            at = lines.get((*start, key, str(index)), line)
            for spelled in dict.fromkeys([filled(text, None), filled(text, values)]):
                yield written(flag, spelled, file, at)
        if isinstance(body, list | dict):
            yield Written(name, "", file, line)
    for keys, name in _UNDER_DEPLOY.items():
        if deployed := lines.get((*start, "deploy", "resources", *keys)):
            yield Written(name, "", file, deployed)


def _flag(key: str, name: str, item: Any) -> tuple[str, str]:
    """Spells an item as a flag and its value, from the short syntax or the long one."""
    if key in GRANTED_IN:
        target = item.get("target") or item.get("source") if isinstance(item, dict) else item
        return "mount", f"target={posixpath.join(GRANTED_IN[key], str(target))},readonly"
    if not isinstance(item, dict):
        return name, str(item)
    if key == "volumes":
        mode = ",readonly" * (item.get("read_only") == "true")
        return "mount", f"source={item.get('source')},target={item.get('target')}{mode}"
    if key == "ports":
        port = f"{item.get('target')}/{item.get('protocol') or 'tcp'}"
        return name, f"{item.get('host_ip') or ''}:{item.get('published') or ''}:{port}"
    return name, str(item.get("source") or item.get("path") or "")


def _network_options(document: Document) -> Iterator[Written]:
    for name, network in mapping(document.data.get("networks")).items():
        for option in mapping(mapping(network).get("driver_opts")):
            line = document.lines["networks", name, "driver_opts", option]
            yield Written("network-option", option, document.path, line, None)
