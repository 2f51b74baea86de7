"""Reads a request's JSON as Go does, in any case, and remembers which fields nobody has read."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from conformance.launcher.api.wire import Unspelled

_T = TypeVar("_T")


class Fields:
    """One JSON object. Each reader raises Unspelled for a value of the wrong type."""

    def __init__(self, value: object, place: str = "") -> None:
        self._place = place
        if not isinstance(value, dict | None):
            raise Unspelled(f"{place or 'its body'} is not a JSON object")
        self._given: dict[str, Any] = value or {}
        self._values = _unique((key.casefold(), each) for key, each in self._given.items())
        self._read: set[str] = set()
        self._parts: list[Fields] = []

    def has(self, name: str) -> bool:
        """Says whether a field is there and not null, however empty it is."""
        return self._values.get(name.casefold()) is not None

    def ignore(self, names: str) -> None:
        """Marks fields as read. Their names have spaces between them."""
        self._read.update(names.casefold().split())

    def text(self, name: str) -> str:
        """Reads a string."""
        return self._take(name, str)

    def number(self, name: str) -> int:
        """Reads a whole number."""
        return self._take(name, int)

    def is_on(self, name: str) -> bool:
        """Reads a boolean."""
        return self._take(name, bool)

    def texts(self, name: str) -> list[str]:
        """Reads a list of strings. One string stands for a list of it."""
        if isinstance(self._values.get(name.casefold()), str):
            return [self.text(name)]
        return [self._checked(name, each, str) for each in self._take(name, list)]

    def rows(self, name: str) -> list[list[str]]:
        """Reads a list of lists of strings."""
        return [Fields({name: row}, self._place).texts(name) for row in self._take(name, list)]

    def keys(self, name: str) -> list[str]:
        """Reads the keys of a map."""
        return list(self._take(name, dict))

    def pairs(self, name: str) -> list[str]:
        """Reads a map of strings, as KEY=VALUE."""
        found = self._take(name, dict).items()
        return [f"{key}={self._checked(name, value, str)}" for key, value in found]

    def part(self, name: str) -> "Fields":
        """Reads an object."""
        return self._part(name, self._take(name, dict))

    def parts(self, name: str) -> "list[Fields]":
        """Reads a list of objects."""
        return [self._part(name, each) for each in self._take(name, list)]

    def named_parts(self, name: str) -> "Iterator[tuple[str, Fields]]":
        """Reads a map of objects, or of lists of them. An empty list gives one empty object."""
        for key, value in self._take(name, dict).items():
            for each in (value or [None]) if isinstance(value, list) else [value]:
                yield key, self._part(name, each)

    def unread(self) -> list[str]:
        """Names each field that is not empty and was not read, here and in the parts."""
        own = [
            key for key, each in self._given.items() if each and key.casefold() not in self._read
        ]
        names = [self._name(re.sub(r"\W", "_", key[:60], flags=re.ASCII)) for key in own]
        return list(dict.fromkeys(names + [name for part in self._parts for name in part.unread()]))

    def check_all_read(self) -> None:
        """Raises Unspelled if there is such a field."""
        if unread := self.unread():
            raise Unspelled(f"its field {unread[0]} is not known")

    def _name(self, name: str) -> str:
        return f"{self._place}.{name}".lstrip(".")

    def _part(self, name: str, value: object) -> "Fields":
        self._parts.append(Fields(value, self._name(name)))
        return self._parts[-1]

    def _take(self, name: str, kind: type[_T]) -> _T:
        self.ignore(name)
        return self._checked(name, self._values.get(name.casefold()), kind)

    def _checked(self, name: str, value: object, kind: type[_T]) -> _T:
        if value is None:
            return kind()
        if not isinstance(value, kind):
            raise Unspelled(f"its field {self._name(name)} has a value of the wrong type")
        return value


def decoded(text: bytes | str) -> Any:
    """Decodes JSON, or nothing as None. Raises Unspelled."""
    try:
        return json.loads(text, object_pairs_hook=_unique) if text.strip() else None
    except (ValueError, RecursionError):
        raise Unspelled("it holds JSON that cannot be read") from None


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Go merges objects that have the same key, so to keep either one would lose fields."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise Unspelled("it gives one field twice, with different values")
    return found


def flags(name: str, values: Iterable[object]) -> list[str]:
    """Spells a flag once for each value that is not empty, each as one word."""
    return [f"--{name}={value}" for value in values if value]


def table(text: str) -> list[tuple[str, str]]:
    """Reads FIELD=FLAG words into pairs."""
    return [word.partition("=")[::2] for word in text.split()]


def operand(name: str) -> str:
    """Gives a name back if it can stand on a command line and not be taken for a flag."""
    if not name or name.startswith("-"):
        raise Unspelled("a name in it is empty, or starts with a dash")
    return name
