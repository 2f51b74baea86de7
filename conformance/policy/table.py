"""A TOML table that is read strictly, and whose complaints name the file and the line."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, read_text

MAX_BYTES = MEGABYTE // 4
MAX_NESTING = 32
#: TOML gives these to the table above them, if there is one.
TOP_KEYS = ("workspace", "read_only", "require", "copy", "skip")

Place = tuple[str | int, ...]
T = TypeVar("T")

_KINDS = {str: "a string", int: "a whole number", list: "a list", dict: "a table"}
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\[\s\S]|[^\\])*?(?:"{3,5}|\\?\Z)'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)"
    r"""|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*"""
)
_HEADER = re.compile(r"\s*(\[\[?)([^\[\]=,]+)\]\]?\s*(#.*)?")


@dataclass(frozen=True)
class Table:
    file: Path
    text: str
    values: dict[str, Any]
    place: Place = ()

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys and key in TOP_KEYS:
                raise self.error(
                    key, f"{key} is no key of this table; move it above the first table"
                )
            if key not in keys:
                raise self.error(key, f"unknown key {key!r}; {suggestion(key, keys)}")

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self.values.get(key)
        if value is not None and type(value) is not kind:
            raise self.error(key, f"{key} must be {_KINDS[kind]}")
        return value

    def need(self, key: str, kind: type[T]) -> T:
        if (value := self.get(key, kind)) is None:
            raise self.error(key, f"{key} is missing")
        return value

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(v, str) and v for v in values):
            raise self.error(key, f'{key} must be a list of strings, none empty: {key} = ["..."]')
        if any("\0" in value for value in values):
            raise self.error(key, f"{key} cannot hold a NUL character")
        return tuple(values)

    def table(self, key: str) -> "Table":
        return Table(self.file, self.text, self.get(key, dict) or {}, (*self.place, key))

    def tables(self, key: str) -> list["Table"]:
        values = self.values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(v, dict) for v in values):
            raise self.error(key, f"each {key} must be a table under its own [[{key}]] line")
        return [
            Table(self.file, self.text, value, (*self.place, key, index))
            for index, value in enumerate(values)
        ]

    def error(self, key: str, cause: str) -> BadInput:
        names = ".".join(part for part in self.place if isinstance(part, str))
        inside = f"in [{names}]: " if names else ""
        return BadInput(f"{self.file}: line {self._line((*self.place, key))}: {inside}{cause}")

    def _line(self, wanted: Place) -> int:
        """tomllib keeps no positions, so this is the line that spells most of the place."""
        number, _ = max(
            _places(self.text), key=lambda each: _shared(each[1], wanted), default=(1, ())
        )
        return number


def read_table(file: Path) -> Table:
    text = read_text(file, MAX_BYTES)
    _check_nesting(file, text)
    try:
        return Table(file, text, tomllib.loads(text))
    except ValueError as error:
        raise BadInput(f"{file}: not valid TOML: {error}") from None


def suggestion(word: str, choices: Collection[str]) -> str:
    nearest = difflib.get_close_matches(word.lower()[:100], choices, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"expected {', '.join(choices)}"


def _check_nesting(file: Path, text: str) -> None:
    """Before parsing, because tomllib takes quadratic time over a long dotted key."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    line, depth, dots = 1, 0, 0
    for mark in re.findall(r"[\[\]{}.,=\n]", bare):
        line += mark == "\n"
        depth += (mark in "[{") - (mark in "]}")
        dots = dots + 1 if mark == "." else 0
        if depth + dots > MAX_NESTING:
            raise BadInput(f"{file}: line {line}: nested deeper than the limit of {MAX_NESTING}")


def _places(text: str) -> Iterator[tuple[int, Place]]:
    table: Place = ()
    counts: dict[Place, int] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if header := _HEADER.fullmatch(line):
            table = _dotted(header[2])
            if header[1] == "[[":
                counts[table] = counts.get(table, -1) + 1
                table = (*table, counts[table])
            yield number, table
        elif "=" in line and not line.lstrip().startswith("#"):
            yield number, table + _dotted(line.partition("=")[0])


def _dotted(key: str) -> Place:
    return tuple(part.strip(" \t\"'") for part in key.split("."))


def _shared(place: Place, wanted: Place) -> int:
    pairs = list(zip(place, wanted, strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))
