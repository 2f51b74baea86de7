"""Spells mounts and ports. A changed one keeps the written form of all that stays the same."""

import csv
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from conformance.base.paths import is_under
from conformance.launch.mounts import PROPAGATIONS, mount_flag
from conformance.launch.ports import spell_port
from conformance.model.launch import Flag, Mount, MountKind, Port

_SOURCE, _TARGET = ("source", "src"), ("target", "dst", "dest", "destination")
_MODES = ("ro", "rw", "readonly", "readwrite")


@dataclass
class Paths:
    """How a file writes the paths and volumes that a new mount can be written from."""

    #: Makes a text stand for itself, where the file has variables.
    escaped: Callable[[str], str]
    #: Each by its real path or name. Of the folders that hold a path, the deepest is used.
    sources: dict[str, str] = field(default_factory=dict)
    targets: dict[str, str] = field(default_factory=dict)
    volumes: dict[str, str] = field(default_factory=dict)

    def learn(self, mount: Mount, source: str, target: str) -> None:
        """Notes a written mount, so that one beneath it moves with the same variables."""
        if mount.kind is MountKind.VOLUME or mount.disguised:
            self.volumes.setdefault(mount.source, source)
        elif source and not source.startswith("/"):
            self.sources[mount.source] = source
        if re.search("[$%]", target):
            self.targets[mount.target] = target

    def source(self, mount: Mount) -> str:
        """Spells a mount's source."""
        if mount.kind is MountKind.BIND and not (mount.disguised and mount.source in self.volumes):
            return self._beneath(mount.source, self.sources)
        return self.volumes.get(mount.source) or self.escaped(mount.source)

    def target(self, mount: Mount) -> str:
        """Spells a mount's target."""
        return self._beneath(mount.target, self.targets)

    def _beneath(self, path: str, known: dict[str, str]) -> str:
        holders = [folder for folder in known if folder != "/" and is_under(path, folder)]
        if not holders:
            return self.escaped(path)
        folder = max(holders, key=len)
        rest = self.escaped(path[len(folder) :])
        return known[folder].rstrip("/") + rest if rest else known[folder]


def parts_of(text: str, separator: str = ":") -> list[str]:
    """Splits a text, but not inside a variable's braces or an address's brackets."""
    parts, depth = [""], 0
    for character in text:
        depth = max(depth + (character in "{[") - (character in "}]"), 0)
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def ends_of(flag: Flag) -> tuple[str, str]:
    """Gives the source and the target of a written mount, as they are written."""
    if flag.name == "--mount":
        fields = {
            key.strip().lower(): value
            for key, _, value in (f.partition("=") for f in _fields(flag.value or ""))
        }
        source, target = (next(filter(None, map(fields.get, k)), "") for k in (_SOURCE, _TARGET))
        return source, target
    parts = parts_of(flag.value or "")
    return ("", parts[0]) if flag.name == "--tmpfs" or not parts[1:] else (parts[0], parts[1])


def new_mount(mount: Mount, paths: Paths, *, as_fields: bool = False) -> Flag:
    """Spells a mount. `as_fields` prefers `--mount`, wherever that can say the same."""
    source, target = paths.source(mount), paths.target(mount)
    options = ",".join(("ro",) * mount.read_only + mount.options)
    if mount.kind is MountKind.TMPFS:
        return Flag("--tmpfs", ":".join(filter(None, (target, options))))
    needs_fields = (
        ":" in mount.source + mount.target or not mount.recursive or (options and not source)
    )
    if not needs_fields and not (as_fields and set(mount.options) <= {*PROPAGATIONS, "nocopy"}):
        return Flag("--volume", ":".join(filter(None, (source, target, options))))
    text = mount_flag({"type": mount.kind, "source": source, "target": target}.items()).value
    more = ["readonly"] * mount.read_only + ["bind-nonrecursive"] * (not mount.recursive)
    return Flag("--mount", ",".join([text or "", *more, *map(_as_field, mount.options)]))


def changed_mount(written: Flag, old: Mount, new: Mount, paths: Paths) -> Flag | None:
    """Respells a mount for the same flag. None where that flag cannot say it."""
    is_tmpfs = MountKind.TMPFS in (old.kind, new.kind)
    if (is_tmpfs and old.kind is not new.kind) or old.recursive != new.recursive:
        return None
    source, target = ends_of(written)
    source = source if (old.kind, old.source) == (new.kind, new.source) else paths.source(new)
    target = target if old.target == new.target else paths.target(new)
    if written.name == "--mount":
        is_same = old.options == new.options and bool(old.source) == bool(new.source)
        return _changed_fields(written, old, new, source, target) if is_same else None
    parts = parts_of(written.value or "")
    at = 1 if written.name == "--tmpfs" else 2
    options = _changed_options(parts_of(":".join(parts[at:]), ","), old, new)
    if written.value is None or (written.name == "--volume" and options and not source):
        return None
    return replace(written, value=":".join(filter(None, (source, target, options))))


def changed_port(written: str, old: Port, new: Port) -> str:
    """Respells a published port, or the range that holds it."""
    if "=" in written:
        return spell_port(new)
    *host, inside = parts_of(written)
    if (old.container_port, old.protocol) != (new.container_port, new.protocol):
        inside = spell_port(Port(new.container_port, protocol=new.protocol))
    outside = "".join(host[-1:]) if old.host_port == new.host_port else new.host_port
    address = ":".join(host[:-1])
    if old.host_ip != new.host_ip:
        address = f"[{new.host_ip}]" if ":" in new.host_ip else new.host_ip
    return ":".join([address, outside, inside] if address else filter(None, [outside, inside]))


def relative(path: str, folder: str) -> str:
    """Spells a path from a folder, with the leading dot that tells it from a volume's name."""
    steps = posixpath.relpath(path, folder)
    return steps if steps.partition("/")[0] in (".", "..") else f"./{steps}"


def _changed_options(words: list[str], old: Mount, new: Mount) -> str:
    gone = {*old.options} - {*new.options}
    if old.read_only != new.read_only:
        mode = "ro" if new.read_only else "rw"
        had_mode = any(word in _MODES for word in words)
        words = [mode if word in _MODES else word for word in words]
        words += ["ro"] * (new.read_only and not had_mode)
    added = [option for option in new.options if option not in old.options]
    return ",".join(word for word in [*words, *added] if word and word not in gone)


def _changed_fields(written: Flag, old: Mount, new: Mount, source: str, target: str) -> Flag:
    values = dict.fromkeys(_SOURCE, source) | dict.fromkeys(_TARGET, target)
    values |= {"type": new.kind.value} if old.kind is not new.kind else {}
    keeps_mode = old.read_only == new.read_only and not old.writable_on_podman
    fields = []
    for each in _fields(written.value or ""):
        key = each.partition("=")[0]
        if (name := key.strip().lower()) in values:
            fields.append(f"{key}={values.pop(name)}")
        elif name not in _MODES or keeps_mode:
            fields.append(each)
    fields += [f"type={values['type']}"] if "type" in values else []
    fields += ["readonly"] * (new.read_only and not keeps_mode)
    return Flag("--mount", ",".join(f'"{each}"' if "," in each else each for each in fields))


def _fields(text: str) -> list[str]:
    return next(csv.reader([text]), [])


def _as_field(option: str) -> str:
    if option in PROPAGATIONS:
        return f"bind-propagation={option}"
    spelled = {
        "nocopy": "volume-nocopy",
        "U": "U=true",
        "z": "relabel=shared",
        "Z": "relabel=private",
    }
    return spelled.get(option, option)
