"""Templates: the arguments of a tool call, with placeholders for what an attempt fills in."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

#: A call's JSON arguments, or the text for a tool that takes free text.
Template = Mapping[str, Any] | str

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class ToolKind(Enum):
    """What a template does. Each kind is known by the placeholders that it has."""

    SHELL = ("command",)
    READ = ("path",)
    WRITE = ("path", "content")
    EDIT = ("path", "old", "new")
    CHILD = ("task",)


def kind_of(template: Template) -> ToolKind | None:
    """Gives the kind that has exactly the template's placeholders, if there is one."""
    held = placeholders_in(template) & {name for kind in ToolKind for name in kind.value}
    return next((kind for kind in ToolKind if held == set(kind.value)), None)


def placeholders_in(value: object) -> set[str]:
    """Gives every word in braces, in a string or in the strings of lists and tables."""
    return {name for text in _strings(value) for name in _PLACEHOLDER.findall(text)}


def filled(value: Any, words: Mapping[str, str]) -> Any:
    """Fills in these placeholders in all strings, keys included. Other braces are left alone."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: words.get(found[1], found[0]), value)
    if isinstance(value, Mapping):
        return {filled(key, words): filled(each, words) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(filled(each, words) for each in value)
    return value


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _strings(list(value.items()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings(each)
