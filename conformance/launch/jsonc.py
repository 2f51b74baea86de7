"""JSON with comments and trailing commas, as editors write it."""

import json
import re
from typing import Any

from conformance.base.errors import BadInput

MAX_DEPTH = 32

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_COMPLAINT = re.compile(r"<string>:(\d+) Unexpected (.*) at column (\d+)", re.DOTALL)


def parse_jsonc(text: str, name: str) -> Any:
    """Parses JSON with comments, or raises BadInput. `name` is what a message calls the text."""
    try:
        return _checked(_parse(text), MAX_DEPTH)
    except RecursionError:
        raise BadInput(f"{name}: {_TOO_DEEP}") from None
    except UnicodeError:
        raise BadInput(f"{name}: a \\u escape in it is half of a character") from None
    except ValueError as error:
        raise BadInput(f"{name}: {_cause(str(error))}") from None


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
        import json5  # Far slower, so only for text that needs it.

        return json5.loads(text)


def _checked(value: Any, levels: int) -> Any:
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("a string in it holds a NUL character")
        # json5 leaves the two escapes of one character apart.
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    if not isinstance(value, list | dict):
        return value
    if levels == 0:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, list):
        return [_checked(item, levels - 1) for item in value]
    return {_checked(key, 0): _checked(item, levels - 1) for key, item in value.items()}


def _cause(complaint: str) -> str:
    found = _COMPLAINT.fullmatch(complaint)
    if found is None:
        return complaint
    line, what, column = found.groups()
    what = "end of line" if what == '"\n"' else repr(what[1]) if len(what) == 3 else what
    return (
        f"line {line}, column {column}: unexpected {what}; "
        "look for a missing comma, quote or bracket before it"
    )
