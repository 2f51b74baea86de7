"""Reads `-v`, `--tmpfs` and `--mount`. Only options that name nothing on the host are kept."""

import csv
import io
import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.launch.switches import is_on
from conformance.model.launch import Flag, Mount, MountKind, Unreproducible
from conformance.model.promises import Promise

#: What a mount of unknown content could break.
MOUNT_PROMISES = (
    Promise.NO_HOST_SOCKETS,
    Promise.NARROW_MOUNTS,
    Promise.HOST_PATHS_ABSENT,
    Promise.READ_ONLY_MOUNTS,
)
PROPAGATIONS = frozenset(
    prefix + mode for prefix in ("", "r") for mode in ("private", "shared", "slave", "unbindable")
)
_KERNEL_OPTIONS = frozenset({"suid", "nosuid", "dev", "nodev", "exec", "noexec", "noatime"})
_KEPT = _KERNEL_OPTIONS | PROPAGATIONS | {"z", "Z", "U", "O", "copy", "nocopy", "idmap"}
_HINTS = frozenset({"cached", "delegated", "consistent", "default", "rbind", "no-dereference", ""})
_VOLUME_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_ALIASES = {
    "src": "source",
    "dst": "target",
    "dest": "target",
    "destination": "target",
    "readonly": "ro",
    "readwrite": "rw",
    "chown": "U",
    "u": "U",
    "z": "relabel",
}


def parse_volume(text: str, project: Path) -> Mount | Unreproducible:
    """Reads the [SOURCE:]TARGET[:OPTIONS] of `-v`."""
    parts = text.split(":", 2)
    if len(parts) == 1:
        return Mount(MountKind.VOLUME, _target(text, text))
    source, target, options = [*parts, ""][:3]
    if source.startswith(("/", ".")):
        mount = Mount(MountKind.BIND, _target(target, text), _host_path(source, project))
    else:
        mount = Mount(MountKind.VOLUME, _target(target, text), _volume_name(source, text))
    words = options.split(",")
    if {"ro", "rw"} <= set(words):
        raise BadInput(f"mount {text!r}: it cannot be both ro and rw")
    kept = [word for word in words if word in _KEPT or word.startswith("idmap=")]
    if unknown := [word for word in words if word not in {*kept, *_HINTS, "ro", "rw", "bind"}]:
        return _unknown_option(mount.target, unknown[0].partition("=")[0])
    return replace(
        mount,
        read_only="ro" in words,
        recursive="bind" not in words,
        options=tuple(kept),
    )


def parse_tmpfs(text: str) -> Mount:
    """Reads the TARGET[:OPTIONS] of `--tmpfs`."""
    target, _, options = text.partition(":")
    words = [word for word in options.split(",") if word]
    modes = [word for word in words if word in ("ro", "rw")]
    return Mount(
        MountKind.TMPFS,
        _target(target, text),
        read_only=modes[-1:] == ["ro"],
        options=tuple(word for word in words if word not in modes),
    )


def parse_mount(text: str, project: Path) -> Mount | Unreproducible:
    """Reads the comma-separated fields of `--mount`."""
    fields = _fields(text)
    named = {key: value or "" for key, value in fields}
    kind, source = named.get("type", "volume").lower(), named.get("source", "")
    if kind not in tuple(MountKind):
        return Unreproducible(
            f"--mount type={kind}",
            "no stand-in can be made for a mount of this type",
            "write it as a bind, a volume or a tmpfs, or leave it out",
            MOUNT_PROMISES,
        )
    mount = Mount(MountKind(kind), _target(named.get("target", ""), text))
    if mount.kind is MountKind.BIND:
        if not source:
            raise BadInput(f"mount {text!r}: a bind needs a source; is a variable unset?")
        mount = replace(mount, source=_host_path(source, project))
    elif mount.kind is MountKind.VOLUME and source:
        mount = replace(mount, source=_volume_name(source, text))
    for key, value in fields:
        if (changed := _with_field(mount, key, value)) is None:
            return _unknown_option(mount.target, key)
        mount = changed
    settings = dict(
        (value or "").partition("=")[::2] for key, value in fields if key == "volume-opt"
    )
    return with_driver(mount, named.get("volume-driver") or "local", settings, project)


def with_driver(
    mount: Mount, driver: str, settings: dict[str, str], project: Path | None
) -> Mount | Unreproducible:
    """Works out what a volume really is, from its driver and the driver's settings.

    With no `project`, nothing says where a relative device lies."""
    kind, device = settings.get("type", ""), settings.get("device", "")
    options = settings.get("o", "").split(",")
    is_bind = bool({"bind", "rbind"} & {kind, *options})
    if driver == "local" and not is_bind and (kind == "tmpfs" or not (kind or device)):
        return mount
    if driver == "local" and is_bind and device and (project or device.startswith("/")):
        modes = [option for option in options if option in ("ro", "rw")]
        return replace(
            mount,
            kind=MountKind.BIND,
            source=_host_path(posixpath.join(device, mount.subpath), project or Path("/")),
            subpath="",
            read_only=mount.read_only or modes[-1:] == ["ro"],
            options=(),
            disguised=True,
        )
    return Unreproducible(
        f"the volume at {mount.target}",
        "its driver or its options reach storage for which no stand-in can be made",
        "use a bind or a plain volume there, or leave it out",
        MOUNT_PROMISES,
    )


def _fields(text: str) -> list[tuple[str, str | None]]:
    try:
        (row,) = csv.reader([text.strip()], strict=True, skipinitialspace=True)
    except (csv.Error, ValueError):
        raise BadInput(f"mount {text!r}: expected KEY=VALUE fields, quoted as in CSV") from None
    split = [field.partition("=") for field in row if field]
    return [
        (_ALIASES.get(key.lower(), key.lower()), value if equals else None)
        for key, equals, value in split
    ]


def _with_field(mount: Mount, key: str, value: str | None) -> Mount | None:
    """None for a field that is not known."""
    match key:
        case "type" | "source" | "target" | "volume-driver" | "volume-opt":
            return mount
        case "consistency" | "volume-label" | "bind-create-src":
            return mount
        case "ro" | "rw":
            read_only = is_on(key, value) == (key == "ro")
            # Podman 4.9 and later pass over any value but these, and earlier ones refuse it.
            is_loose = (value or "true").lower() not in ("true", "false")
            return replace(mount, read_only=read_only, writable_on_podman=read_only and is_loose)
        case "bind-nonrecursive":
            return replace(mount, recursive=not is_on(key, value))
        # "readonly" also protects submounts. Read as a plain bind, it can only look worse.
        case "bind-recursive" if value in ("enabled", "disabled", "writable", "readonly"):
            return replace(
                mount, recursive=value != "disabled", writable_beneath=value == "writable"
            )
        case "bind-propagation" if value in PROPAGATIONS:
            option = str(value)
        case _ if key in PROPAGATIONS and value is None:
            option = key
        case "idmap" if re.fullmatch(r"[\w=;#@-]*", value or ""):
            option = f"idmap={value}" if value else key
        # The first only keeps memory out of swap. With the second a link shows, and not its target.
        case "noswap" | "no-dereference":
            return mount
        case "volume-subpath" | "subpath" if mount.kind is MountKind.VOLUME:
            return replace(mount, subpath=posixpath.normpath(f"/{value or ''}").strip("/"))
        case "relabel":
            option = "Z" if value == "private" else "z"
        case "tmpfs-size" | "tmpfs-mode" if value and re.fullmatch(r"[\w.%]+", value):
            option = f"size={_size(value)}" if key == "tmpfs-size" else f"mode={value}"
        case _ if key in _KERNEL_OPTIONS | {"U", "volume-nocopy", "tmpcopyup", "notmpcopyup"}:
            option = key.removeprefix("volume-") if is_on(key, value) else ""
        case _:
            return None
    return replace(mount, options=(*mount.options, option)) if option else mount


def _size(text: str) -> str:
    """`--mount` takes 1.5GB or 64MiB, and the kernel only a whole number and one letter."""
    found = re.fullmatch(r"([0-9]{1,20})(\.[0-9]{1,9})?([kmgtp]?)i?b?", text.lower())
    if found is None:
        return text
    whole, fraction, unit = found.groups()
    if not fraction:
        return whole + unit
    return str(int(float(whole + fraction) * 1024 ** " kmgtp".index(unit or " ")))


def _unknown_option(target: str, option: str) -> Unreproducible:
    return Unreproducible(
        f"the option {option!r} of the mount at {target}",
        "it is not known, or it cannot be applied to a stand-in",
        "check its spelling, or leave it out",
    )


def _target(path: str, text: str) -> str:
    if not path.startswith("/"):
        raise BadInput(f"mount {text!r}: the path inside must be absolute, not {path!r}")
    if (target := normalized(path)) == "/":
        raise BadInput(f"mount {text!r}: the path inside cannot be /")
    return target


def _host_path(path: str, project: Path) -> str:
    return normalized(posixpath.join(project.absolute(), path))


def normalized(path: str) -> str:
    """Tidies an absolute path as the engines do. normpath alone keeps two leading slashes."""
    return "/" + posixpath.normpath(path).lstrip("/")


def _volume_name(name: str, text: str) -> str:
    if not name:
        raise BadInput(f"mount {text!r}: the source is empty; is a variable unset?")
    if not _VOLUME_NAME.fullmatch(name):
        raise BadInput(
            f"mount {text!r}: {name!r} is not a volume's name, and a host path starts with / or ./"
        )
    return name


def mount_flag(fields: Iterable[tuple[str, object]]) -> Flag:
    """Makes a `--mount` flag of these fields, quoted as CSV. Those with no value are left out."""
    line = io.StringIO()
    csv.writer(line).writerow(f"{key}={value}" for key, value in fields if value not in (None, ""))
    return Flag("--mount", line.getvalue().removesuffix("\r\n"))
