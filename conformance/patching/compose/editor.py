"""Spells an edit with Compose's keys."""

import posixpath
import re
from typing import Any

from conformance.base.quoting import for_compose
from conformance.launch.compose import keys as table
from conformance.launch.mounts import PROPAGATIONS
from conformance.launch.ports import spell_port
from conformance.model.edits import Edit, Setting, Value
from conformance.model.launch import Flag, Launch, Mount, MountKind, Origin, Port, Variable
from conformance.patching.compose.matching import LISTS, Fill, Matcher, as_flag, ends
from conformance.patching.compose.service import RESET, Part, Service
from conformance.patching.items import flag_of, identity
from conformance.patching.spelling import (
    Paths,
    changed_mount,
    changed_port,
    new_mount,
    relative,
)
from conformance.patching.tree import Kind
from conformance.patching.writer import Refusal

_KEYS = {flag: key for key, flag in table.FLAGS.items()}
#: Compose merges these by name or target, so a service's own item replaces one that it inherits.
_BY_NAME = ("volumes", "environment", "ulimits")
_RESOURCES = ("deploy", "resources")
_LIMITS = {"pids_limit": "pids", "mem_limit": "memory", "cpus": "cpus"}


class Editor:
    """Edits one service. `folders` are the user's home and the project's."""

    def __init__(self, service: Service, before: Launch, fill: Fill, folders: tuple[str, str]):
        self._service, self._before, self._matcher = service, before, Matcher(fill)
        self._home_folder, self._project_folder = folders

    def write(self, edit: Edit) -> None:
        """Writes an edit into the service's texts, or raises Refusal."""
        named = edit.old if edit.new is None else edit.new
        if edit.setting is Setting.DEVICES and str(named).startswith("gpus="):
            self._service.unset("gpus", off=[])
            self._service.unset(*_RESOURCES, "reservations", "devices", off=[])
        elif edit.setting in LISTS:
            if not (edit.old is not None and self._change(edit)) and edit.new is not None:
                self._add(edit.setting, edit.new)
        elif edit.setting is Setting.EXEC_USER or named is None:
            raise Refusal("a compose file has no key for it")
        else:
            self._set(flag_of(edit.setting, named), edit)

    def _set(self, flag: Flag, edit: Edit) -> None:
        service = self._service
        if not (key := _KEYS.get(flag.name)):
            raise Refusal(f"a compose file has no key for {flag.name}")
        places: list[tuple[str, ...]] = [(key,)]
        # Compose refuses a limit that differs from the one under `deploy`, even a missing one.
        if key in _LIMITS and service.deciding(*_RESOURCES, "limits"):
            places = [*places * bool(service.deciding(key)), (*_RESOURCES, "limits", _LIMITS[key])]
        for keys in places:
            if edit.new is None:
                service.unset(
                    *keys, off=False if flag.value is None else 0 if key in _LIMITS else ""
                )
                continue
            own = [part for part in service.deciding(*keys) if not part.definition.is_base]
            value = edit.new if isinstance(edit.new, int) else for_compose(flag.value or "") or True
            service.put(own[-1] if own else service.home, keys, value)
        if key == "network_mode" and edit.new is not None:
            service.unset("networks", off=[])

    def _change(self, edit: Edit) -> bool:
        """Removes or respells each written item that gives the old one. True if respelled."""
        service, found, is_respelled = self._service, False, False
        for key in LISTS[edit.setting]:
            holders = [
                part for part in service.deciding(key) if self._matcher.matches(part, key, edit)
            ]
            found |= bool(holders)
            bases = [part for part in holders if part.definition.is_base]
            if bases and key in _BY_NAME and self._stays_in(key, edit):
                if holders[-1] is bases[-1]:
                    name = self._matcher.matches(bases[-1], key, edit)[-1]
                    self._copy(bases[-1], key, name)
            elif bases and self._can_reset(key, bases):
                name = self._matcher.matches(bases[-1], key, edit)[-1]
                service.put(service.heir(bases[-1]), (key, name), RESET)
            elif bases:
                self._take_over(key, service.heir(bases[-1]))
            for part in service.deciding(key):
                for name in (
                    [] if part.definition.is_base else self._matcher.matches(part, key, edit)[::-1]
                ):
                    if edit.new is not None and self._respell(part, key, name, edit):
                        is_respelled = True
                    else:
                        self._remove(part, key, name)
        if not found and edit.old is not None:
            self._change_unlisted(edit.old, is_removed=edit.new is None)
        return is_respelled

    def _change_unlisted(self, old: Value, is_removed: bool) -> None:
        service = self._service
        if isinstance(old, Variable) and is_removed:
            is_read = old.origin is Origin.FILE or service.deciding("env_file")
            raise Refusal(
                "it comes from an env file" if is_read else "it is not under `environment`"
            )
        if isinstance(old, Mount) and service.deciding("use_api_socket") and is_removed:
            service.unset("use_api_socket", off=False)
        elif isinstance(old, Mount) and is_removed:
            keys = [k for k in ("volumes_from", "secrets", "configs") if service.deciding(k)]
            raise Refusal(f"it comes from `{'` or `'.join(keys or ['volumes'])}`; remove it there")

    def _can_reset(self, key: str, bases: list[Part]) -> bool:
        """Whether one name can be reset, which spares a copy of other variables' values."""
        nodes = [part.find(key) for part in (*bases, self._service.heir(bases[-1]))]
        return all(node is None or node.kind is Kind.MAPPING for node in nodes)

    def _stays_in(self, key: str, edit: Edit) -> bool:
        if edit.old is None or edit.new is None:
            return False
        is_tmpfs = isinstance(edit.new, Mount) and edit.new.kind is MountKind.TMPFS
        return not is_tmpfs and identity(edit.setting, edit.old) == identity(edit.setting, edit.new)

    def _remove(self, part: Part, key: str, name: str | int) -> None:
        if key == "environment" and part.writes(key, name):
            # It may stay as a comment, where its value must not.
            data = part.items(key)[name].data()
            bare = None if isinstance(name, str) else data.partition("=")[0]
            self._service.put(part, (key, name), bare)
        self._service.remove(part, (key, name))

    def _respell(self, part: Part, key: str, name: str | int, edit: Edit) -> bool:
        old, new, node = edit.old, edit.new, part.items(key)[name]
        data, changes = node.data(), None
        whole = part.find(key)
        keys = (key,) if whole and whole.kind is Kind.SCALAR else (key, name)
        if isinstance(old, Mount) and isinstance(new, Mount):
            if isinstance(data, dict):
                changes = self._changed_fields(part, old, new)
            else:
                written = as_flag(key, data)
                flag = changed_mount(written, old, new, self._paths(part, new))
                data = flag and flag.value
        elif isinstance(old, Port) and isinstance(new, Port):
            if isinstance(data, dict):
                fields = {"host_ip": "host_ip", "published": "host_port", "protocol": "protocol"}
                changes = {
                    k: getattr(new, f)
                    for k, f in fields.items()
                    if getattr(old, f) != getattr(new, f)
                }
            else:
                data = changed_port(str(data), old, new)
        elif new is not None and isinstance(name, str):
            data = _value_of(new) if name == identity(edit.setting, new) else None
            if isinstance(data, dict) and node.real.kind is Kind.MAPPING:
                changes = data
        elif new is not None:
            data = for_compose(flag_of(edit.setting, new).value or "")
        if changes is not None:
            for field, value in changes.items():
                self._service.put(part, (*keys, field), value)
            return True
        if data is None or (isinstance(data, dict) and key != "ulimits"):
            return False
        self._service.put(part, keys, data)
        return True

    def _changed_fields(self, part: Part, old: Mount, new: Mount) -> dict[str, Any] | None:
        shape = [(m.kind, m.options, m.recursive, bool(m.source)) for m in (old, new)]
        if shape[0] != shape[1]:
            return None
        paths, changes = self._paths(part, new), dict[str, Any]()
        changes |= {"source": paths.source(new)} if old.source != new.source else {}
        changes |= {"target": paths.target(new)} if old.target != new.target else {}
        return changes | ({"read_only": new.read_only} if old.read_only != new.read_only else {})

    def _add(self, setting: Setting, new: Value) -> None:
        service, home, key = self._service, self._service.home, LISTS[setting][0]
        if isinstance(new, Mount):
            paths = self._paths(home, new)
            flag = new_mount(new, paths)
            kinds = {node.real.kind for node in home.items(key).values()}
            is_long = kinds == {Kind.MAPPING} and set(new.options) <= {*PROPAGATIONS, "z", "Z"}
            if flag.name == "--tmpfs":
                service.append(home, "tmpfs", flag.value)
            else:
                is_long |= flag.name == "--mount"
                service.append(home, key, _long(new, paths) if is_long else flag.value)
        elif isinstance(new, Port):
            service.append(home, key, spell_port(new))
        elif key in ("environment", "ulimits"):
            self._add_named(home, key, str(identity(setting, new)), _value_of(new))
        else:
            flag = flag_of(setting, new)
            key = "device_cgroup_rules" if flag.name == "--device-cgroup-rule" else key
            # Podman's and Docker's documents both spell it so for Compose.
            text = re.sub("^no-new-privileges$", r"\g<0>:true", flag.value or "")
            service.append(home, key, for_compose(text))

    def _add_named(self, part: Part, key: str, name: str, value: Any) -> None:
        if (node := part.find(key)) and node.kind is Kind.LIST:
            self._service.append(part, key, name if value is None else f"{name}={value}")
        else:
            self._service.put(part, (key, name), value)

    def _copy(self, source: Part, key: str, name: str | int, heir: Part | None = None) -> None:
        """Writes an inherited item in the service itself, unless that has one to replace it."""
        heir, node = heir or self._service.heir(source), source.items(key)[name]
        has = [self._matcher.identity_of(heir, key, *each) for each in heir.items(key).items()]
        if self._matcher.identity_of(source, key, name, node) in has:
            return
        data = node.data()
        if key == "environment" and isinstance(name, int):
            name, equals, value = data.partition("=")
            data = value if equals else None
        if key == "volumes" and (path := ends(key, data)[0]).startswith("."):
            real = posixpath.normpath(posixpath.join(source.scope.folder, path))
            moved = relative(real, str(heir.scope.folder))
            data = data | {"source": moved} if isinstance(data, dict) else moved + data[len(path) :]
        if isinstance(name, str):
            self._add_named(heir, key, name, data)
        else:
            self._service.append(heir, key, data)

    def _take_over(self, key: str, heir: Part) -> None:
        """Nothing can be taken out of an inherited list, so the service gets a list of its own."""
        parts = self._service.parts
        for part in reversed(self._service.deciding(key)):
            for name in part.items(key) if parts.index(part) < parts.index(heir) else ():
                self._copy(part, key, name, heir)
        self._service.unshare(heir, (key,))
        heir.text.tag(heir.at(key), "!override")

    def _paths(self, part: Part, new: Mount) -> Paths:
        """How a definition spells paths. A new volume is declared on the way."""
        folder = str(part.scope.folder)
        paths = Paths(for_compose, {self._home_folder: "~"})
        paths.sources |= {each: relative(each, folder) for each in (self._project_folder, folder)}
        mounts = {mount.target: mount for mount in self._before.mounts}
        for each in self._service.deciding("volumes"):
            for name, node in each.items("volumes").items():
                mount = mounts.get(str(self._matcher.identity_of(each, "volumes", name, node)))
                source, target = ends("volumes", node.data())
                if (
                    mount
                    and mount.kind is MountKind.BIND
                    and each.scope.folder != part.scope.folder
                ):
                    source = "" if mount.disguised else relative(mount.source, folder)
                if mount and not self._is_replaced(each, mount.target):
                    paths.learn(mount, source, target)
        if new.kind is MountKind.VOLUME and new.source and new.source not in paths.volumes:
            paths.volumes[new.source] = self._declared(part, new.source)
        return paths

    def _is_replaced(self, part: Part, target: str) -> bool:
        later = self._service.parts[self._service.parts.index(part) + 1 :]
        items = ((each, item) for each in later for item in each.items("volumes").items())
        return any(
            self._matcher.identity_of(each, "volumes", *item) == target for each, item in items
        )

    def _declared(self, part: Part, name: str) -> str:
        """The key of the volume that has this name, which is declared if there is none."""
        declared = {
            key: (body or {}).get("name")
            for document in self._service.sources.documents
            for key, body in (document.data.get("volumes") or {}).items()
        }
        others = {m.source for each in self._before.others for m in each.mounts}
        for key in sorted(declared, key=len, reverse=True):
            if declared[key] == name or (name in others and name.endswith(f"_{key}")):
                return str(key)
        if name in declared and any(each.endswith(f"_{name}") for each in others):
            raise Refusal(f"another service already has a volume called {name}")
        if name not in declared:
            top = part.text.tree.written(("volumes",))
            if top[1:] and top[-1].kind is Kind.ALIAS:
                raise Refusal("the top-level `volumes` is an alias, so no volume can be declared")
            part.text.put(("volumes", name), None)
        return name


def _value_of(new: Value) -> Any:
    """A variable's or a ulimit's value, as it stands under its name."""
    if isinstance(new, Variable):
        return new.value and for_compose(new.value)
    limits = [int(each) for each in str(new).partition("=")[2].split(":")]
    return limits[0] if len(set(limits)) == 1 else {"soft": limits[0], "hard": limits[-1]}


def _long(mount: Mount, paths: Paths) -> dict[str, Any]:
    names = dict.fromkeys(PROPAGATIONS, "propagation") | dict.fromkeys("zZ", "selinux")
    bind = {names[each]: each for each in mount.options if each in names}
    bind |= {} if mount.recursive else {"recursive": "disabled"}
    fields = {
        "type": "volume" if mount.disguised else mount.kind.value,
        "source": paths.source(mount),
        "target": paths.target(mount),
        "read_only": mount.read_only,
        "bind": bind,
        "volume": {"nocopy": True} if "nocopy" in mount.options else {},
    }
    return {key: value for key, value in fields.items() if value}
