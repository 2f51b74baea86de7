"""Makes text from an image or a user short, and keeps it from acting on whatever shows it."""

import re
from collections.abc import Mapping

# Control characters but tab and newline, direction overrides, and what no encoding can write.
_ACTIVE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# A control string (a title, a link), a control sequence (a colour), or a short escape (ECMA-48).
# A string with no end stops at its line's, so that it cannot swallow the rest of the output.
_ESCAPE = re.compile(
    r"(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?"
    r"|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|\x1b(?:[ -/]*[0-~])?"
)


def without_escapes(text: str) -> str:
    """Removes colours, cursor moves, titles and every other terminal escape sequence."""
    return _ESCAPE.sub("", text)


def plain(text: str) -> str:
    """Escapes each character that could act on a terminal, but for tabs and newlines."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Makes a text plain, and turns each run of white space into one space."""
    return " ".join(plain(text).split())


def last_words(output: str, count: int = 2) -> str:
    """Gives the end of a program's output, which is where it says what went wrong."""
    lines = [line.strip() for line in without_escapes(output[-20000:])[-2000:].splitlines()]
    telling = [line for line in lines if line and "--help'" not in line]
    return " ".join(telling[-count:])[-400:] or "it printed nothing"


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    """Replaces each key in the text by its value, in the order given."""
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
