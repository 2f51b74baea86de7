"""Decides which lines of an env file surely begin with a name.

A key that was wrapped, or that lost its equals sign, stands where a name should. Names are shown,
and enter the container, so a text counts as one only if both its shape and its place say so.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.secret_shapes import is_named_secret, is_opaque, is_path, looks_secret
from conformance.base.textfile import read_text
from conformance.launch.name_words import USUAL_WORDS, is_in_capital_parts, is_usual, words_of
from conformance.model.launch import Origin, Variable

_BARE_CR = re.compile(r"\r[^\r\n]")
_SETTING = re.compile(r"-?[0-9]{1,5}|true|false|yes|no|on|off", re.IGNORECASE)
_ONE_WORD = re.compile(r"[A-Z]{1,11}")
#: A value that ends so was cut, or announces that more follows.
_CUT = re.compile(r"[\\_-]\Z|\A[|>][-+]?\Z|\A[\"']\Z")
_CLOSERS = {'"': '"', "'": "'", "`": "`", "{": "}", "[": "]"}
_SUFFIX = 5
_SHORTEST_KEY = 12


@dataclass(frozen=True, repr=False)
class Line:
    """One entry of an env file, split at its equals sign."""

    number: int
    #: What stands where the name should.
    name: str
    #: None where the line has no equals sign.
    value: str | None


class _After(Enum):
    """What the line above suggests of this one."""

    NOTHING = auto()
    #: It holds a secret, whose end this could be.
    A_SECRET = auto()
    #: Its value is missing or cut short, so this could well be the rest.
    A_GAP = auto()


def read_env_text(path: Path) -> str:
    """Reads an env file's text. Raises BadInput where a carriage return stands for a line's end."""
    text = read_text(path)
    if found := _BARE_CR.search(text):
        number = text.count("\n", 0, found.start()) + 1
        raise BadInput(
            f"{path}: line {number}: it has CR line ends, so the engines read its lines as one; "
            "save it with LF or CRLF line ends"
        )
    return text


def plain_lines(text: str) -> list[Line]:
    """Splits an env file as the engines do: a value is the rest of its line, quotes and all."""
    lines = []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, equals, value = line.lstrip().rstrip("\r").partition("=")
            lines.append(Line(number, name, value if equals else None))
    return lines


def unsure_lines(lines: Sequence[Line], known: Container[str]) -> Iterator[Line]:
    """Yields the lines whose start could be part of a secret. `known` holds the sure names."""
    enclosed = _enclosed(lines)
    after, above = _After.NOTHING, ""
    for line in lines:
        sure = line.name in known or (line not in enclosed and _is_a_name(line, after, above))
        if sure:
            after, above = _suggested_by(line), line.value or ""
        else:
            yield line
            if after is _After.NOTHING and (line.value is not None or not words_of(line.name)):
                after, above = _After.A_SECRET, line.name


def is_a_name_anywhere(name: str) -> bool:
    """Whether a text is a variable's name by its shape alone, for when its place is not known."""
    return name.isupper() and any(map(is_usual, words_of(name)))


def made_up_name(line: Line, path: Path) -> str:
    """Makes a name for an unsure line, from nothing but its file's name and its number."""
    file = "_".join(re.findall(r"[A-Z0-9]+", path.name.upper())).lstrip("0123456789_")
    return f"{file or 'ENV'}_LINE_{line.number}"


def under_name(made_up: str, unsure: str, value: str) -> Variable:
    """Makes an unsure line's variable. It is a secret unless neither side could hold one."""
    if (_SETTING.fullmatch(value) or is_path(value)) and len(unsure) < _SHORTEST_KEY:
        return Variable(made_up, value, Origin.FILE)
    return Variable(f"{made_up}_SECRET", value or unsure, Origin.FILE, secret=True)


def _is_a_name(line: Line, after: _After, above: str) -> bool:
    name, value = line.name, line.value
    if value is not None and set(value) == {"="}:
        return False
    if value is not None and _is_an_ordinary_setting(name, value):
        return True
    if not (words := words_of(name)):
        return False
    if value is None:
        # A password is more often in small letters than a name is.
        is_apart = after is _After.NOTHING or (after is _After.A_SECRET and name.isupper())
        return is_apart and _can_stand_alone(name, words)
    if USUAL_WORDS.issuperset(words):
        return True
    if any(len(word) > 2 and is_usual(word) for word in words):
        return name.isupper() or after is not _After.A_GAP
    if not re.fullmatch(r"[A-Z0-9_]+|[a-z0-9_]+", name):
        return after is _After.NOTHING and bool(value) and len(words) <= 2
    # Capitals before the sign and small letters after it are a convention that no key follows.
    if name.isupper() and (value != value.upper() or _SETTING.fullmatch(value)):
        return True
    if after is _After.NOTHING:
        return bool(value) or (name.isupper() and len(words) <= 3)
    if len(name) <= 3:
        return bool(value) or after is _After.A_SECRET
    return after is _After.A_SECRET and len(words) > 1 and not _is_spelled_like(name, above)


def _is_an_ordinary_setting(name: str, value: str) -> bool:
    """Whatever stands above it: a secret is not spelled so on both sides of an equals sign."""
    is_plain = _SETTING.fullmatch(value) or is_path(value)
    return is_in_capital_parts(name) or bool(is_plain and _ONE_WORD.fullmatch(name))


def _is_spelled_like(name: str, value: str) -> bool:
    return "_" in value and (value.isupper(), value.islower()) == (name.isupper(), name.islower())


def _can_stand_alone(name: str, words: list[str]) -> bool:
    """With no equals sign to vouch for it, a name has to end as names do: MODEL_API_KEY, or _EU."""
    if not re.fullmatch(r"[A-Z0-9_]+|[a-z0-9_]+", name):
        return False
    if name.islower():
        return all(map(is_usual, words))
    if is_usual(words[-1]):
        return True
    return len(words) > 2 and is_usual(words[-2]) and len(words[-1]) <= _SUFFIX


def _suggested_by(line: Line) -> _After:
    if line.value is None:
        return _After.A_SECRET if _wants_a_secret(line.name) else _After.NOTHING
    value = line.value.strip()
    if not value:
        # An empty DEBUG is a setting, and an empty API_KEY a value that went astray.
        is_a_setting = line.name.upper() in USUAL_WORDS and not _wants_a_secret(line.name)
        return _After.NOTHING if is_a_setting else _After.A_GAP
    if _CUT.search(value) or _closer(value):
        return _After.A_GAP
    return _After.A_SECRET if looks_secret(line.name, value) or is_opaque(value) else _After.NOTHING


def _wants_a_secret(name: str) -> bool:
    return is_named_secret(name, "0pAque1ike2aKey")


def _closer(value: str) -> str:
    """The quote or bracket that the value opens and does not close, if there is one."""
    closer = _CLOSERS.get(value[:1], "")
    return closer if closer not in value[1:] else ""


def _enclosed(lines: Sequence[Line]) -> set[Line]:
    """The later lines of each value that goes on to a closing quote or bracket."""
    enclosed: set[Line] = set()
    opened: dict[str, int] = {}
    for place, line in enumerate(lines):
        text = f"{line.name}={line.value}".rstrip() if line.value is not None else line.name
        closer = _closer((line.value or "").strip())
        last = text[-1:]
        if last in opened and (text.count(last) % 2 or last in "}]"):
            enclosed.update(lines[opened[last] + 1 : place + 1])
            opened.clear()
        elif closer:
            opened.setdefault(closer, place)
    return enclosed
