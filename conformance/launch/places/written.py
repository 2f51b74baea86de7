"""A setting as a file spells it, in the words of `docker run` whatever the file's form."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.launch import flags
from conformance.model.launch import MEASURED

#: Stands in a value for a variable that could not be filled in.
HOLE = "\0"
#: The name of the line that a missing setting points at.
SERVICE = "service"

_VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)(?:(:?)([-+?=]))?([^${}]*)\}")
_MOST_NESTED = 8
_LONGEST = 4096
_MOUNTS = ("volume", "mount", "tmpfs")


@dataclass(frozen=True)
class Written:
    """One setting, or one item of a list, and its place."""

    #: A flag without its dashes, such as cap-add. Every kind of mount is `mount`.
    name: str
    #: What tells it from others of its name: a mount's target, a port inside, a variable's name.
    value: str
    file: Path
    line: int | None
    #: None where the file does not show which service it is for.
    service: str | None = MEASURED
    #: All of the item, with its source and its options.
    text: str = ""


def written(
    name: str, text: str, file: Path, line: int | None, service: str | None = MEASURED
) -> Written:
    """Reads a flag's name and value, which need not be valid."""
    value = text = text[:_LONGEST]
    if name in _MOUNTS:
        name, value = "mount", posixpath.normpath(_target(name, text))
    elif name == "publish":
        port, _, protocol = text.rpartition(":")[2].partition("/")
        value = f"{port}/{protocol.lower() or 'tcp'}"
    elif name == "env":
        value = text.partition("=")[0]
    elif name == "device":
        value = text.partition(":")[0]
    elif name == "cap-add":
        value = text.upper().removeprefix("CAP_")
    elif name == "security-opt":
        value = re.sub(r"^([\w-]+):", r"\1=", text)
    return Written(name, value, file, line, service, text)


def _target(name: str, text: str) -> str:
    if name == "mount":
        found = re.search(r"(?:^|,)\s*(?:target|dst|dest|destination)=([^,]*)", text, re.IGNORECASE)
        return found[1] if found else text if text == HOLE else ""
    parts = text.split(":")
    return parts[1] if name == "volume" and parts[1:] else parts[0]


def flags_among(words: Sequence[tuple[str, int]]) -> Iterator[tuple[str, str, int]]:
    """Gives the name, value and line of each `run` flag among words that come with their lines."""
    for at, (word, line) in enumerate(words):
        if short := re.fullmatch(r"-[dit]*([A-Za-z])=?(.*)", word):
            flag, value = flags.SHORT.get(short[1], ""), short[2]
        else:
            flag, _, value = word.partition("=")
        flag = flags.ALIASES.get(flag, flag)
        if flag not in flags.KNOWN:
            continue
        if not value and flag not in flags.SWITCHES and at + 1 < len(words):
            value, line = words[at + 1]
        yield flag.removeprefix("--"), value, line


def filled(text: str, values: Mapping[str, str] | None) -> str:
    """Fills in $NAME and ${NAME:-default}. Without `values`, each variable leaves a HOLE."""

    def value_of(found: re.Match[str]) -> str:
        bare, braced, or_empty, operator, rest = found.groups()
        if values is None or (rest and not operator):
            return HOLE
        value = values.get(bare or braced)
        is_set = value is not None and bool(value or not or_empty)
        if operator == "+":
            return rest if is_set else ""
        if operator in ("-", "=") and not is_set:
            return rest
        return HOLE if value is None else value

    for _ in range(_MOST_NESTED if "$" in text else 0):
        text = _VARIABLE.sub(value_of, text[:_LONGEST])
    return text


def fits(pattern: str, value: str) -> bool:
    """Says whether a written value can be this one, with any text in place of each HOLE."""
    first, *parts = pattern.split(HOLE)
    if not parts or not value.startswith(first):
        return pattern == value
    rest = value.removeprefix(first)
    for part in parts[:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])
