"""Splits a command line's words into flags and what follows them, as the engines do."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from conformance.base.errors import BadInput
from conformance.launch.flags import ALIASES, KNOWN, SHORT, SWITCHES
from conformance.launch.switches import is_on
from conformance.model.launch import Flag

_TAGGED_IMAGE = re.compile(r"[a-z][a-z0-9._-]*[/:@][\w./:@-]+")


def split_flags(words: Sequence[str]) -> tuple[list[Flag], list[str]]:
    """Splits words into the leading flags, under their long names, and the rest.

    A switch's value is None or "false"; an unknown flag has none."""
    rest = deque(words)
    flags: list[Flag] = []
    while rest and rest[0].startswith("-") and rest[0] != "-":
        word = rest.popleft()
        if word == "--":
            break
        flags += [_long(word, rest)] if word.startswith("--") else _cluster(word, rest)
    return flags, list(rest)


def _long(word: str, rest: deque[str]) -> Flag:
    name, equals, value = word.partition("=")
    return _flag(ALIASES.get(name, name), value if equals else None, rest)


def _cluster(word: str, rest: deque[str]) -> Iterator[Flag]:
    for end, letter in enumerate(word[1:], start=2):
        name = SHORT.get(letter, f"-{letter}")
        if name in SWITCHES and not word.startswith("=", end):
            yield Flag(name)
        else:
            yield _flag(name, word[end:].removeprefix("=") if word[end:] else None, rest)
            return


def _flag(name: str, value: str | None, rest: deque[str]) -> Flag:
    if name not in KNOWN:
        if value is None and _seems_a_value(rest):
            rest.popleft()
        return Flag(name)
    if name in SWITCHES:
        return Flag(name, None if is_on(name, value) else "false")
    if value is None and not rest:
        raise BadInput(f"{name} needs a value")
    return Flag(name, rest.popleft() if value is None else value)


def _seems_a_value(rest: deque[str]) -> bool:
    """A guess, which only decides how a blocked launch is shown."""
    if len(rest) < 2 or rest[0].startswith("-"):
        return False
    first, *later = (bool(_TAGGED_IMAGE.fullmatch(word)) for word in rest)
    return not first or any(later)
