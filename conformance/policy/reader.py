"""Reads conformance.toml. Anything that it does not know is refused, with the nearest name."""

import json
import os
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conformance.launch.mounts import normalized
from conformance.launch.secrecy import hidden_words
from conformance.model.policy import Acceptance, AgentSettings, Policy, Service, Upload
from conformance.model.promises import Promise
from conformance.policy.table import TOP_KEYS, Table, read_table, suggestion

DEFAULT_NAME = "conformance.toml"
_METHODS = ("PUT", "POST", "PATCH")


def read_policy(path: Path | None, cwd: Path, agent_names: Collection[str]) -> Policy:
    """Reads the policy at `path`, and raises BadInput for a mistake in it.

    With no path, it reads the folder's conformance.toml, or else gives the default policy."""
    file = cwd / (path or DEFAULT_NAME)
    if path is None and not os.path.lexists(file):
        return Policy()
    top = read_table(file)
    top.allow(*TOP_KEYS, "accept", "agent", "service")
    read_only = tuple(_inside(top, "read_only", each) for each in top.strings("read_only"))
    return Policy(
        file=file,
        workspace=_optional_path(top, "workspace"),
        read_only=read_only if "read_only" in top.values else None,
        require=tuple(_promise(top, "require", name) for name in top.strings("require")),
        copy=tuple(_host_path(file, each) for each in top.strings("copy")),
        skip=tuple(_host_path(file, each) for each in top.strings("skip")),
        accept=tuple(map(_acceptance, top.tables("accept"))),
        agents=_agents(top.table("agent"), agent_names),
        service=_service(top.table("service")) if "service" in top.values else None,
    )


def as_data(policy: Policy) -> dict[str, Any]:
    """The keys that are set, under the file's names and as JSON types."""
    data = asdict(policy)
    del data["file"]
    data["agent"] = data.pop("agents")
    for name, settings in policy.agents.items():
        data["agent"][name]["command"] = hidden_words(settings.command)
    plain: dict[str, Any] = json.loads(json.dumps(_without_unset(data), default=str))
    return plain | ({"read_only": []} if policy.read_only == () else {})


def _without_unset(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_without_unset(each) for each in value]
    if isinstance(value, dict):
        return {k: _without_unset(v) for k, v in value.items() if v not in (None, (), {})}
    return value


def _promise(table: Table, key: str, name: str) -> Promise:
    names = [promise.value for promise in Promise]
    if name not in names:
        raise table.error(key, f"unknown promise {name!r}; {suggestion(name, names)}")
    return Promise(name)


def _inside(table: Table, key: str, path: str) -> str:
    if not path.startswith("/") or "\0" in path:
        raise table.error(key, f"{key} takes absolute paths inside the container, not {path!r}")
    return normalized(path)


def _optional_path(table: Table, key: str) -> str | None:
    path = table.get(key, str)
    return None if path is None else _inside(table, key, path)


def _host_path(file: Path, path: str) -> Path:
    return Path(os.path.abspath(file.parent / os.path.expanduser(path)))


def _acceptance(table: Table) -> Acceptance:
    table.allow("promise", "path", "reason")
    promise = _promise(table, "promise", table.need("promise", str))
    reason = (table.get("reason", str) or "").strip()
    if not reason:
        raise table.error("reason", f"give the reason why a failure of {promise} is accepted")
    is_port = type(table.values.get("path")) is int
    path = str(table.values["path"]) if is_port else table.get("path", str)
    if path is not None and not path.strip():
        raise table.error("path", "path is empty; leave it out to accept the whole promise")
    return Acceptance(promise, reason, normalized(path) if path and path[0] == "/" else path)


def _agents(table: Table, known: Collection[str]) -> dict[str, AgentSettings]:
    for name in table.values:
        if name not in known:
            raise table.error(name, f"unknown agent {name!r}; {suggestion(name, known)}")
    return {name: _agent(name, table.table(name)) for name in table.values}


def _agent(name: str, table: Table) -> AgentSettings:
    table.allow("command", "config", "extensions", "routes")
    return AgentSettings(
        command=table.strings("command"),
        config=_optional_path(table, "config"),
        extensions=tuple(_inside(table, "extensions", e) for e in table.strings("extensions")),
        routes=tuple(route.removeprefix(f"{name}.") for route in table.strings("routes")),
    )


def _service(table: Table) -> Service:
    table.allow("port", "probe", "files", "upload", "private", "websocket")
    port = table.need("port", int)
    if not 0 < port < 65536:
        raise table.error("port", f"port must be from 1 to 65535, not {port}")
    for path in table.strings("private"):
        if path.startswith("/") or ".." in path.split("/"):
            raise table.error("private", f"private takes paths in the workspace, not {path!r}")
    for url in table.strings("files"):
        if "{path}" not in url and "{name}" not in url:
            raise table.error("files", f"{url!r} needs {{path}} where the file is named")
    websocket = table.get("websocket", str)
    return Service(
        port=port,
        probe=_url(table, "probe", table.get("probe", str) or "/"),
        files=tuple(_url(table, "files", url) for url in table.strings("files")),
        upload=_upload(table) if "upload" in table.values else None,
        private=table.strings("private"),
        websocket=None if websocket is None else _url(table, "websocket", websocket),
    )


def _upload(service: Table) -> Upload:
    if isinstance(service.values["upload"], dict):
        table = service.table("upload")
        table.allow("url", "method", "json", "stored")
        method = (table.get("method", str) or "PUT").upper()
        if method not in _METHODS:
            raise table.error("method", f"method must be one of {', '.join(_METHODS)}")
        url = _url(table, "url", table.need("url", str))
        upload = Upload(url, method, table.get("json", dict), table.get("stored", str))
    else:
        upload = Upload(_url(service, "upload", service.need("upload", str)))
    try:
        request = json.dumps([upload.url, upload.json], allow_nan=False)
    except (TypeError, ValueError):
        raise service.error("upload", "upload's json holds a value that JSON lacks") from None
    if "{path}" not in request and "{name}" not in request:
        raise service.error("upload", "upload needs {path} or {name} where the file is named")
    return upload


def _url(table: Table, key: str, url: str) -> str:
    """Only a path, so that no request can be sent to another host."""
    if not url.startswith("/") or url.startswith("//") or " " in url or not url.isprintable():
        raise table.error(
            key, f"{key} takes a URL's path, such as /api/health, with no host or space"
        )
    return url
