"""Lists what Quadlet units and their drop-ins say."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.textfile import read_text
from conformance.launch.places.written import HOLE, SERVICE, Written, filled, flags_among, written

#: The keys whose flag is not the key itself with dashes.
_FLAGS = {
    "AddCapability": "cap-add",
    "AddDevice": "device",
    "DropCapability": "cap-drop",
    "Environment": "env",
    "EnvironmentFile": "env-file",
    "PublishPort": "publish",
}
#: The keys that give a security option, each with how that begins.
_OPTIONS = {
    "AppArmor": "apparmor=",
    "NoNewPrivileges": "no-new-privileges=",
    "SeccompProfile": "seccomp=",
    "SecurityLabelType": "label=type:",
    "Unmask": "unmask=",
}
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""")
_Words = list[tuple[str, int]]


def in_quadlets(units: Mapping[str, Path], files: Sequence[Path]) -> list[Written]:
    """Lists the settings of each service's unit, and of those among `files` that drop in on it."""
    return [
        replace(each, service=service)
        for service, unit in units.items()
        for file in (unit, *sorted((f for f in files if _drops_in(f, unit)), key=lambda f: f.name))
        for each in _settings(file)
        if each.name != SERVICE or file == unit
    ]


def _drops_in(file: Path, unit: Path) -> bool:
    """Beside its own folder, a unit takes those of its template, its prefixes and its kind."""
    start = file.parent.name.removesuffix("container.d").removesuffix(".")
    is_prefix = start.endswith(("-", "@")) and unit.stem.startswith(start)
    return file.parent.name.endswith("container.d") and (start in ("", unit.stem) or is_prefix)


def _settings(file: Path) -> Iterator[Written]:
    for key, line, words in _assignments(read_text(file)):
        if key == "[Container]":
            yield Written(SERVICE, "", file, line)
        elif key == "PodmanArgs":
            yield from (written(name, text, file, at) for name, text, at in flags_among(words))
        elif key == "SecurityLabelDisable":
            yield written("security-opt", "label=disable", file, line)
        elif key in _OPTIONS:
            yield from (written("security-opt", _OPTIONS[key] + w, file, at) for w, at in words)
        elif key in ("Volume", "Mount", "Tmpfs"):
            yield written(key.lower(), " ".join(word for word, _ in words), file, line)
        else:
            name = _FLAGS.get(key) or re.sub(r"(?<=[a-z])(?=[A-Z])", "-", key).lower()
            yield from (written(name, word.removeprefix("-"), file, at) for word, at in words)


def _assignments(text: str) -> list[tuple[str, int, _Words]]:
    """The header of [Container], and each key under it with its line and its words."""
    found: list[tuple[str, int, _Words]] = []
    words: _Words = []
    section, goes_on = "", False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(("#", ";")):
            continue
        if not goes_on:
            key, _, line = (part.strip() for part in line.partition("="))
            section, words = key if key.startswith("[") else section, []
            found += [(key, number, words)] * (section == "[Container]")
        goes_on = line.endswith("\\")
        line = re.sub(r"%\w", HOLE, filled(line.removesuffix("\\"), None))
        words += ((re.sub("[\"']", "", word), number) for word in _WORD.findall(line))
    return found
