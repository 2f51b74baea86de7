"""Reads conformance.toml. Anything that it does not know is refused, with the nearest name."""

import json
import os
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field, structs

from conformance.launch.mounts import normalized
from conformance.launch.secrecy import hidden, hidden_words
from conformance.model.policy import (
    Acceptance,
    AgentSettings,
    LauncherSettings,
    Policy,
    Service,
    Upload,
)
from conformance.model.profiles import Profile
from conformance.model.promises import Promise
from conformance.policy.network import network_as_data, read_network
from conformance.policy.table import Strings, Table, Values, read_table, suggestion

DEFAULT_NAME = "conformance.toml"
_METHODS = ("PUT", "POST", "PATCH")
#: What a terminal holds before anything reads it.
_MOST_INPUT = 1000
M = TypeVar("M")


class _Keys(Struct, forbid_unknown_fields=True):
    def into(self, model: Callable[..., M], **changed: object) -> M:
        """Makes `model` from these keys, with the `changed` values in place of those written."""
        return model(**structs.asdict(self) | changed)


class _TopKeys(_Keys):
    profile: str | None = None
    workspace: str | None = None
    read_only: Strings | None = None
    require: Strings = ()
    copy: Strings = ()
    skip: Strings = ()


class _PolicyKeys(_TopKeys):
    accept: tuple[Values, ...] = ()
    agents: Values = field(default={}, name="agent")
    service: Values | None = None
    launcher: Values | None = None
    network: Values | None = None


class _LauncherKeys(_Keys):
    before: tuple[Strings, ...] = ()
    input: str = ""


class _AcceptKeys(_Keys):
    promise: str
    path: str | int | None = None
    reason: str = ""


class _AgentKeys(_Keys):
    command: Strings = ()
    config: str | None = None
    extensions: Strings = ()
    routes: Strings = ()


class _ServiceKeys(_Keys):
    port: int
    probe: str = ""
    files: Strings = ()
    upload: str | Values | None = None
    private: Strings = ()
    websocket: str | None = None


class _UploadKeys(_Keys):
    url: str
    method: str = ""
    json: Values | None = None
    stored: str | None = None


def read_policy(path: Path | None, cwd: Path, agent_names: Collection[str]) -> Policy:
    """Reads the policy at `path`, and raises BadInput for a mistake in it.

    With no path, it reads the folder's conformance.toml, or else gives the default policy."""
    file = cwd / (path or DEFAULT_NAME)
    if path is None and not os.path.lexists(file):
        return Policy()
    top = read_table(file, _TopKeys.__struct_fields__)
    keys = top.convert(_PolicyKeys)
    agents = top.inner(keys.agents, "agent")
    return keys.into(
        Policy,
        file=file,
        profile=None if keys.profile is None else _profile(top, keys.profile),
        workspace=_inside(top, "workspace", keys.workspace),
        read_only=keys.read_only and tuple(_inside(top, "read_only", p) for p in keys.read_only),
        require=tuple(_promise(top, "require", name) for name in keys.require),
        copy=tuple(_host_path(file, each) for each in keys.copy),
        skip=tuple(_host_path(file, each) for each in keys.skip),
        accept=tuple(_acceptance(top.inner(v, "accept", n)) for n, v in enumerate(keys.accept)),
        agents={name: _agent(agents, name, agent_names) for name in keys.agents},
        service=None if keys.service is None else _service(top.inner(keys.service, "service")),
        launcher=None if keys.launcher is None else _launcher(top.inner(keys.launcher, "launcher")),
        network=None if keys.network is None else read_network(top.inner(keys.network, "network")),
    )


def as_data(policy: Policy) -> dict[str, Any]:
    """Gives the keys that are set, under the file's names and as JSON types."""
    data = asdict(replace(policy, network=None))
    del data["file"]
    data["agent"] = data.pop("agents")
    for name, settings in policy.agents.items():
        data["agent"][name]["command"] = hidden_words(settings.command)
    if policy.launcher:
        before = tuple(map(hidden_words, policy.launcher.before))
        data["launcher"] = {"before": before, "input": hidden(policy.launcher.input) or None}
    plain: dict[str, Any] = json.loads(json.dumps(_without_unset(data), default=str))
    if policy.network:
        plain["network"] = network_as_data(policy.network)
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


def read_profile(file: Path) -> Profile | None:
    """Reads only a policy's profile, as of a draft whose reasons are still blank."""
    top = read_table(file, _TopKeys.__struct_fields__)
    name = top.convert(_PolicyKeys).profile
    return None if name is None else _profile(top, name)


def _profile(table: Table, name: str) -> Profile:
    names = [profile.value for profile in Profile]
    if name not in names:
        raise table.error("profile", f"unknown profile {name!r}; {suggestion(name, names)}")
    return Profile(name)


def _inside(table: Table, key: str, path: str | None) -> str | None:
    if path is not None and (not path.startswith("/") or "\0" in path):
        raise table.error(key, f"{key} takes absolute paths inside the container, not {path!r}")
    return path and normalized(path)


def _host_path(file: Path, path: str) -> Path:
    return Path(os.path.abspath(file.parent / os.path.expanduser(path)))


def _acceptance(table: Table) -> Acceptance:
    keys = table.convert(_AcceptKeys)
    promise = _promise(table, "promise", keys.promise)
    if not (reason := keys.reason.strip()):
        raise table.error("reason", f"give the reason why a failure of {promise} is accepted")
    if isinstance(keys.path, int) and keys.path.bit_length() > 64:
        raise table.error("path", "path is too large a number for a port")
    path = None if keys.path is None else str(keys.path)
    if path is not None and not path.strip():
        raise table.error("path", "path is empty; leave it out to accept the whole promise")
    path = normalized(path) if path and path[0] == "/" else path
    return keys.into(Acceptance, promise=promise, reason=reason, path=path)


def _agent(agents: Table, name: str, known: Collection[str]) -> AgentSettings:
    if name not in known:
        raise agents.error(name, f"unknown agent {name!r}; {suggestion(name, known)}")
    if not isinstance(agents.values[name], dict):
        raise agents.error(name, f"{name} must be a table")
    table = agents.inner(agents.values[name], name)
    keys = table.convert(_AgentKeys)
    return keys.into(
        AgentSettings,
        config=_inside(table, "config", keys.config),
        extensions=tuple(_inside(table, "extensions", each) for each in keys.extensions),
        routes=tuple(route.removeprefix(f"{name}.") for route in keys.routes),
    )


def _launcher(table: Table) -> LauncherSettings:
    keys = table.convert(_LauncherKeys)
    if len(keys.input.encode()) > _MOST_INPUT:
        raise table.error("input", f"input is longer than the limit of {_MOST_INPUT:,} bytes")
    return keys.into(LauncherSettings)


def _service(table: Table) -> Service:
    keys = table.convert(_ServiceKeys)
    if not 0 < keys.port < 65536:
        raise table.error("port", "port must be from 1 to 65535")
    for path in keys.private:
        if path.startswith("/") or ".." in path.split("/"):
            raise table.error("private", f"private takes paths in the workspace, not {path!r}")
    for url in keys.files:
        if "{path}" not in url and "{name}" not in url:
            raise table.error("files", f"{url!r} needs {{path}} where the file is named")
        _url(table, "files", url)
    if keys.websocket is not None:
        _url(table, "websocket", keys.websocket)
    probe = _url(table, "probe", keys.probe or "/")
    upload = None if keys.upload is None else _upload(table, keys.upload)
    return keys.into(Service, probe=probe, upload=upload)


def _upload(service: Table, given: str | Values) -> Upload:
    if isinstance(given, str):
        upload = Upload(_url(service, "upload", given))
    else:
        table = service.inner(given, "upload")
        keys = table.convert(_UploadKeys)
        if (method := keys.method.upper() or "PUT") not in _METHODS:
            raise table.error("method", f"method must be one of {', '.join(_METHODS)}")
        upload = keys.into(Upload, url=_url(table, "url", keys.url), method=method)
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
