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
    LauncherSettings,
    Policy,
)
from conformance.model.profiles import Profile
from conformance.model.promises import Promise
from conformance.policy.agents import read_agent, shown
from conformance.policy.network import network_as_data, read_network
from conformance.policy.service import read_service, without_secrets
from conformance.policy.table import Strings, Table, Values, read_table, suggestion

DEFAULT_NAME = "conformance.toml"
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
        agents={name: read_agent(agents, name, agent_names) for name in keys.agents},
        service=None if keys.service is None else read_service(top.inner(keys.service, "service")),
        launcher=None if keys.launcher is None else _launcher(top.inner(keys.launcher, "launcher")),
        network=None if keys.network is None else read_network(top.inner(keys.network, "network")),
    )


def as_data(policy: Policy) -> dict[str, Any]:
    """Gives the keys that are set, under the file's names and as JSON types."""
    service = policy.service and without_secrets(policy.service)
    data = asdict(replace(policy, network=None, service=service))
    del data["file"]
    data["agent"] = data.pop("agents")
    for name, settings in policy.agents.items():
        data["agent"][name] |= shown(settings)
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


def _launcher(table: Table) -> LauncherSettings:
    keys = table.convert(_LauncherKeys)
    if len(keys.input.encode()) > _MOST_INPUT:
        raise table.error("input", f"input is longer than the limit of {_MOST_INPUT:,} bytes")
    return keys.into(LauncherSettings)
