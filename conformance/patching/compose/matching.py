"""Finds the item of a compose file that an edit is about, however that is spelled."""

import re
from collections.abc import Callable, Hashable
from typing import Any

from conformance.launch.compose.sources import Scope
from conformance.launch.mounts import normalized
from conformance.model.edits import Edit, Setting
from conformance.model.launch import Flag, Port
from conformance.patching.compose.service import Part
from conformance.patching.items import identity
from conformance.patching.spelling import ends_of, parts_of
from conformance.patching.tree import Node

#: The keys under which each setting's items stand.
LISTS = {
    Setting.CAP_ADD: ("cap_add",),
    Setting.CAP_DROP: ("cap_drop",),
    Setting.SECURITY_OPTIONS: ("security_opt",),
    Setting.ULIMITS: ("ulimits",),
    Setting.DEVICES: ("devices", "device_cgroup_rules"),
    Setting.PORTS: ("ports",),
    Setting.MOUNTS: ("volumes", "tmpfs"),
    Setting.ENVIRONMENT: ("environment",),
}

#: Fills in the variables of a text that is written in some scope.
Fill = Callable[[Scope, str], str]


class Matcher:
    """Compares written items with a launch's, once their variables are filled in."""

    def __init__(self, fill: Fill) -> None:
        self._fill = fill

    def matches(self, part: Part, key: str, edit: Edit) -> list[str | int]:
        """Names the items under a key that give what the edit replaces."""
        old = edit.old
        items = [each for each in part.items(key).items() if each[1].tag != "!reset"]
        if isinstance(old, Port):
            return [name for name, node in items if self._gives_port(part, node.data(), old)]
        wanted = old is not None and identity(edit.setting, old)
        return [name for name, node in items if self.identity_of(part, key, name, node) == wanted]

    def identity_of(self, part: Part, key: str, name: str | int, node: Node) -> Hashable:
        """Gives what an item shares with any other that sets the same thing."""
        data = node.data()
        if key in ("environment", "ulimits"):
            return name if isinstance(name, str) else self._fill(part.scope, data.partition("=")[0])
        if key in ("volumes", "tmpfs"):
            target = ends(key, data)[1]
            if "$" in target and not isinstance(data, dict):
                target = ends(key, self._fill(part.scope, data))[1]
            return normalized(self._fill(part.scope, target) if isinstance(data, dict) else target)
        if isinstance(data, dict):
            data = ":".join(filter(None, map(data.get, ("source", "target", "permissions"))))
        setting = next((each for each, keys in LISTS.items() if key in keys), None)
        text = self._fill(part.scope, str(data))
        return text if key == "ports" or setting is None else identity(setting, text)

    def _gives_port(self, part: Part, data: Any, port: Port) -> bool:
        if isinstance(data, dict):
            names = ("host_ip", "published", "target", "protocol")
            address, outside, inside, protocol = (
                self._fill(part.scope, str(data.get(name) or "")) for name in names
            )
        else:
            *host, last = parts_of(self._fill(part.scope, str(data)))
            address, outside = ":".join(host[:-1]), "".join(host[-1:])
            inside, _, protocol = last.partition("/")
        return (
            (address.strip("[]"), protocol.lower() or "tcp") == (port.host_ip, port.protocol)
            and _is_within(port.container_port, inside)
            and _is_within(port.host_port, outside)
        )


def as_flag(key: str, text: str) -> Flag:
    """Gives a mount in the short syntax as the flag that is spelled alike."""
    return Flag("--tmpfs" if key == "tmpfs" else "--volume", text)


def ends(key: str, data: Any) -> tuple[str, str]:
    """Gives a mount's source and target as they are written, in either syntax."""
    if isinstance(data, dict):
        return data.get("source") or "", data.get("target") or ""
    return ends_of(as_flag(key, data))


def _is_within(ports: str, written: str) -> bool:
    if not (found := re.fullmatch(r"(\d+)-(\d+)", written)) or not ports.isdecimal():
        return ports == written
    return int(found[1]) <= int(ports) <= int(found[2])
