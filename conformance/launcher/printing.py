"""Prints made-up objects as an engine's client does, with its filters and formats."""

import fnmatch
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from conformance.launch.options import Options
from conformance.launcher.objects import Data
from conformance.launcher.state import Refusal, tagged
from conformance.launcher.template import TemplateError, fill

_COLUMNS = {
    "container": ("ID", "Image", "Status", "Ports", "Names"),
    "image": ("Repository", "Tag", "ID"),
    "network": ("ID", "Name", "Driver", "Scope"),
    "volume": ("Driver", "Name"),
}


def formatted(template: str, objects: Sequence[Data]) -> str:
    """Prints each object by a --format, or with none all of them as JSON."""
    if template in ("", "json"):
        return json.dumps(objects, indent=4) + "\n"
    try:
        return "".join(f"{fill(template, each)}\n" for each in objects)
    except TemplateError as error:
        raise Refusal(f"template: {error}") from None


def as_lines(data: Data, indent: str = "") -> str:
    """Prints an object for people, as `info` and `version` do."""
    return "".join(
        f"{indent}{key}:\n{as_lines(value, indent + ' ')}"
        if isinstance(value, dict)
        else f"{indent}{key}: {json.dumps(value).strip(chr(34))}\n"
        for key, value in data.items()
    )


def listing(kind: str, objects: Sequence[Data], options: Options) -> str:
    """Prints those of the objects that pass the filters, one a line."""
    filters: dict[str, list[str]] = {}
    for key, _, value in (each.partition("=") for each in options.every("filter")):
        filters.setdefault(key, []).append(value)
    passing = [each for each in objects if all(_passes(kind, each, *f) for f in filters.items())]
    rows = [_row(kind, each, whole=options.on("no-trunc")) for each in passing]
    template = options.last("format").replace("\\t", "\t").replace("\\n", "\n")
    if options.on("quiet") and not template:
        template = "{{.Name}}" if kind == "volume" else "{{.ID}}"
    if template in ("json", "{{json .}}"):
        return "".join(f"{json.dumps(row)}\n" for row in rows)
    is_table = not template or template.startswith("table")
    template = template.removeprefix("table").lstrip(" " * is_table)
    template = template or "   ".join(f"{{{{.{name}}}}}" for name in _COLUMNS[kind])
    heading = re.sub(r"\{\{\W*(\w*).*?\}\}", lambda found: found[1].upper(), template) + "\n"
    rows = [row | {"Label": _labels(each).get} for row, each in zip(rows, passing, strict=True)]
    return heading * (is_table and not options.on("noheading")) + formatted(template, rows)


def _labels(data: Data) -> dict[str, str]:
    return dict(data.get("Config", data).get("Labels") or {})


def _row(kind: str, data: Data, *, whole: bool) -> Data:
    identity = data.get("Id", "")
    row: Data = {
        "ID": identity if whole else identity.removeprefix("sha256:")[:12],
        "Labels": ",".join(f"{name}={value}" for name, value in _labels(data).items()),
    }
    if kind == "image":
        repository, _, tag = data["RepoTags"][0].rpartition(":")
        return row | {"Repository": repository, "Tag": tag, "Size": "500MB"}
    if kind != "container":
        return row | {key: data.get(key) for key in ("Name", "Driver", "Scope", "Internal")}
    state, name = data["State"]["Status"], data["Name"][1:]
    ports = data["NetworkSettings"]["Ports"].items()
    return row | {
        **dict.fromkeys(("Names", "Name"), name),
        "Service": _labels(data).get("com.docker.compose.service", ""),
        "Image": data["Config"]["Image"],
        "State": state,
        "Health": "healthy",
        "Status": "Up 5 seconds (healthy)" if state == "running" else state.title(),
        "Ports": ", ".join(f"{to['HostIp']}:{to['HostPort']}->{port}" for port, (to,) in ports),
    }


def _passes(kind: str, data: Data, key: str, values: Sequence[str]) -> bool:
    """Labels must all match, and of any other filter one value. An unknown filter lets none by."""
    if key == "label":
        labels = {*_labels(data), *(f"{name}={value}" for name, value in _labels(data).items())}
        return labels.issuperset(values)
    return any(_matches(kind, data, key, value) for value in values)


def _matches(kind: str, data: Data, key: str, value: str) -> bool:
    name = data.get("Name", "")
    match kind, key:
        case _, "name":
            with suppress(re.error):
                return any(re.search(value, each) for each in (name, name.lstrip("/")))
        case _, "id":
            return str(data.get("Id", "")).startswith(value)
        case _, "driver":
            return bool(data.get("Driver") == value)
        case "image", "reference":
            (tag,) = data["RepoTags"]
            return any(fnmatch.fnmatchcase(tag, each) for each in (tagged(value), f"{value}:*"))
        case "container", "status":
            return bool(data["State"]["Status"] == value)
        case "container", "health":
            return value == "healthy"
        case "container", "ancestor":
            return tagged(data["Config"]["Image"]) == tagged(value)
        case "container", "network":
            return value in data["NetworkSettings"]["Networks"]
        case "container", "volume":
            return any(value in (each["Source"], each["Destination"]) for each in data["Mounts"])
    return False
