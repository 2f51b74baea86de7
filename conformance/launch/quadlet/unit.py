"""A systemd service as the generator prints it: its keys, and the words of their values."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from conformance.base.errors import BadInput

_PIECE = re.compile(r"""\s+|"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|((?:[^\s"'\\]|\\.)++)""")
_ESCAPE = re.compile(
    rb"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2})|(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(.))"
)
_LETTERS = dict(zip(b"abfnrtvs\\\"';", b"\a\b\f\n\r\t\v \\\"';", strict=True))


@dataclass(frozen=True)
class Unit:
    """One generated service."""

    #: With `.service`.
    name: str
    #: By section and key, every assignment since the last empty one.
    keys: Mapping[tuple[str, str], tuple[str, ...]] = field(repr=False)

    @property
    def source(self) -> Path:
        """The Quadlet file that it was made from."""
        written = self.last("Unit", "SourcePath")
        # Some versions of the generator escape this path, and others do not.
        return Path(written if os.path.lexists(written) else " ".join(split_words(written)))

    def every(self, section: str, key: str) -> tuple[str, ...]:
        """Gives each value of a key that can be repeated."""
        return self.keys.get((section, key), ())

    def last(self, section: str, key: str) -> str:
        """Gives the value that stands, or the empty text."""
        return "".join(self.every(section, key)[-1:])

    def needs(self) -> list[str]:
        """Lists the units that systemd starts with this one."""
        keys = ("Requires", "Requisite", "BindsTo", "Wants", "Upholds")
        return [name for key in keys for each in self.every("Unit", key) for name in each.split()]


def parse_units(text: str) -> list[Unit]:
    """Reads the generator's output, in which `---NAME---` stands before each service."""
    _, *parts = re.split(r"^---([^=\n]+)---$", text, flags=re.MULTILINE)
    return [Unit(name, _keys(body)) for name, body in zip(parts[::2], parts[1::2], strict=True)]


def _keys(body: str) -> dict[tuple[str, str], tuple[str, ...]]:
    keys: dict[tuple[str, str], tuple[str, ...]] = {}
    section = ""
    for line in _lines(body):
        key, is_assigned, value = (each.strip() for each in line.partition("="))
        if is_assigned:
            keys[section, key] = (*keys.get((section, key), ()), value) if value else ()
        elif key.startswith("["):
            section = key.strip("[]")
    return keys


def _lines(body: str) -> Iterator[str]:
    begun = ""
    for line in map(str.strip, body.split("\n")):
        if line.startswith(("#", ";")):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            begun += f"{line[:-1]} "
        else:
            yield begun + line
            begun = ""


def split_words(text: str) -> list[str]:
    """Splits a value as systemd does, with its quotes and C escapes. Raises BadInput."""
    words: list[str] = []
    at, is_new = 0, True
    while at < len(text):
        piece = _PIECE.match(text, at)
        if piece is None:
            raise BadInput("a quote is never closed, or a backslash ends the line")
        if piece.lastindex:
            words += [""] * is_new
            words[-1] += os.fsdecode(_ESCAPE.sub(_unescaped, os.fsencode(piece[piece.lastindex])))
        at, is_new = piece.end(), not piece.lastindex
    return words


def _unescaped(escape: re.Match[bytes]) -> bytes:
    hexadecimal, octal, wide, letter = escape.groups()
    if wide:
        return chr(int(wide[1:], 16)).encode(errors="replace")
    if letter:
        # systemd keeps an escape that it does not know.
        return bytes([_LETTERS[letter[0]]]) if letter[0] in _LETTERS else escape[0]
    return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8)])
