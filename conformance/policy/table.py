"""A TOML table that is read strictly, and whose complaints name the file and the line."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, get_args

import msgspec

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, read_text

MAX_BYTES = MEGABYTE // 4
MAX_NESTING = 32

Place = tuple[str | int, ...]
Values = dict[str, Any]
#: None of them is empty, or holds a NUL character.
Strings = tuple[Annotated[str, msgspec.Meta(pattern=r"\A[^\0]+\Z")], ...]
S = TypeVar("S", bound=msgspec.Struct)

#: How a complaint names each type that a key can have, lists aside.
_KINDS: dict[object, str] = {str: "a string", int: "a whole number", Values: "a table"}
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\[\s\S]|[^\\])*?(?:"{3,5}|\\?\Z)'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)"
    r"""|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*"""
)
_HEADER = re.compile(r"\s*(\[\[?)([^\[\]=,]+)\]\]?\s*(#.*)?")


@dataclass(frozen=True)
class Table:
    """Holds one table's values, and its place in the file."""

    file: Path
    text: str
    values: Values
    #: The keys that belong above the first table. Written lower, TOML gives them to that table.
    top_keys: Collection[str]
    place: Place = ()

    def convert(self, kind: type[S]) -> S:
        """Gives the values as `kind`, or refuses a key that is unknown, missing or mistyped."""
        try:
            return msgspec.convert(self.values, kind)
        except msgspec.ValidationError as error:
            said = str(error)
        types = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
        # An unknown key is not read from msgspec's message, where it could pass for a path.
        for key in self.values:
            if key not in types and key in self.top_keys:
                raise self.error(
                    key, f"{key} is no key of this table; move it above the first table"
                )
            if key not in types:
                raise self.error(key, f"unknown key {key!r}; {suggestion(key, types)}")
        key = re.findall(r"(?:field `|at `\$\.)(\w+)", said)[-1]
        raise self.error(key, _mismatch(key, self.values.get(key), types[key]))

    def inner(self, values: Values, *place: str | int) -> "Table":
        """Gives the table of `values`, which lie at `place` in this one."""
        return replace(self, values=values, place=self.place + place)

    def error(self, key: str, cause: str, string: str = "") -> BadInput:
        """Makes a complaint about `key` that names the file, the line and the table.

        In a value of many lines, it names the line of `string`."""
        wanted = (*self.place, key)
        # tomllib keeps no positions, so this is the line that spells most of the place.
        line, _ = max(_places(self.text), key=lambda at: _shared(at[1], wanted), default=(1, ()))
        if string:
            line = _line_of(string, self.text, line)
        names = ".".join(part for part in self.place if isinstance(part, str))
        inside = f"in [{names}]: " if names else ""
        return BadInput(f"{self.file}: line {line}: {inside}{cause}")


def read_table(file: Path, top_keys: Collection[str]) -> Table:
    """Parses a TOML file, or refuses one that is invalid, too large or nested too deeply."""
    text = read_text(file, MAX_BYTES)
    _check_nesting(file, text)
    try:
        return Table(file, text, tomllib.loads(text), top_keys)
    except ValueError as error:
        raise BadInput(f"{file}: not valid TOML: {error}") from None


def suggestion(word: str, choices: Collection[str]) -> str:
    """Offers the choice that is nearest to `word`, or lists them all if none is near."""
    nearest = difflib.get_close_matches(word.lower()[:100], choices, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"expected {', '.join(choices)}"


def _mismatch(key: str, value: object, kind: object) -> str:
    if value is None:
        return f"{key} is missing"
    if kind == tuple[Values, ...]:
        return f"each {key} must be a table under its own [[{key}]] line"
    if kind == tuple[Strings, ...]:
        return f'{key} must be a list of lists of strings, none empty: {key} = [["..."]]'
    kinds = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    if Strings not in kinds:
        return f"{key} must be {' or '.join(_KINDS[each] for each in kinds if each in _KINDS)}"
    if isinstance(value, list) and any(isinstance(each, str) and "\0" in each for each in value):
        return f"{key} cannot hold a NUL character"
    return f'{key} must be a list of strings, none empty: {key} = ["..."]'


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


def _line_of(string: str, text: str, first: int) -> int:
    rest = text.split("\n", first - 1)[-1]
    for found in _STRING_OR_COMMENT.finditer(rest):
        if found[0] in (f'"{string}"', f"'{string}'"):
            return first + rest.count("\n", 0, found.start())
    return first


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
    parts = re.findall(r"""\s*("[^"]*"|'[^']*'|[^.]+)\s*""", key)
    return tuple(part.strip(" \t\"'") for part in parts)


def _shared(place: Place, wanted: Place) -> int:
    pairs = list(zip(place, wanted, strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))
