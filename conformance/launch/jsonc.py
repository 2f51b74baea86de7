"""JSON with comments and trailing commas, as editors write it."""

import json
import re
from typing import Any

import pyjson5

from conformance.base.errors import BadInput

MAX_DEPTH = 32

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_POSITION = re.compile(r"near (\d+)")
_UNCLOSED = re.compile(r"Unclosed b'(string|comment|object|array)'")
_HALF = "a \\u escape in it is half of a character"


def parse_jsonc(text: str, name: str) -> Any:
    """Parses JSON with comments, or raises BadInput. `name` is what a message calls the text."""
    try:
        return _checked(_parse(text), MAX_DEPTH)
    except (RecursionError, pyjson5.Json5NestingTooDeep):
        raise BadInput(f"{name}: {_TOO_DEEP}") from None
    except pyjson5.Json5DecoderException as error:
        raise BadInput(f"{name}: {_cause(text, str(error.message))}") from None
    except UnicodeError:
        raise BadInput(f"{name}: {_HALF}") from None
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None


def line_of_key(text: str, key: str) -> int | None:
    """Finds the number of the first line on which a key is given, outside a line comment."""
    written = re.compile(rf'"{re.escape(key)}"\s*:')
    for number, line in enumerate(text.split("\n"), 1):
        if written.search(line) and not line.lstrip().startswith("//"):
            return number
    return None


def _parse(text: str) -> Any:
    if not text.strip():
        raise ValueError("line 1: it is empty")
    try:
        return json.loads(text)
    except ValueError:
        return pyjson5.decode(text, maxdepth=MAX_DEPTH + 1)


def _checked(value: Any, levels: int) -> Any:
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("a string in it holds a NUL character")
        return value.encode().decode()  # Raises for half of a character.
    if not isinstance(value, list | dict):
        return value
    if levels == 0:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, list):
        return [_checked(item, levels - 1) for item in value]
    return {_checked(key, 0): _checked(item, levels - 1) for key, item in value.items()}


def _cause(text: str, complaint: str) -> str:
    """The library gives a position in the whole text, and words that suit no reader."""
    found = _POSITION.search(complaint)
    at = max(int(found[1]) - 1, 0) if found else 0
    if complaint.startswith("Extra data"):
        at = len(text) - len(text[at + 1 :].lstrip())
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    if unclosed := _UNCLOSED.match(complaint):
        cause = f"the {unclosed[1]} that begins here is not closed"
    elif complaint.startswith("No JSON data"):
        cause = "it holds only comments"
    elif "surrogate" in complaint or complaint.startswith("Expected U+005c"):
        cause = _HALF
    else:
        what = repr(text[at : at + 1])
        cause = f"unexpected {what}; look for a missing comma, quote or bracket before it"
    return f"line {line}, column {column}: {cause}"
