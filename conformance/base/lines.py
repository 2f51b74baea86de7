"""Keeps foreign text on the line that we put it on, where it is neither a command nor a verdict."""

import re

from conformance.base.text import plain

#: CI runners obey ##[command] and ##vso[command] anywhere in a line.
_COMMAND = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)

_UNSEEN = r"(?:[\s\u200b-\u200f\u2060\ufeff]|\x1b\[[0-9;]*m)*"
# GitHub trims a line before it looks for ::command::, so an indent protects nothing.
_POSING = re.compile(rf"\A({_UNSEEN})(?=::|PASSED|FAILED|BLOCKED)")


def inline(text: str) -> str:
    """Escapes a text's newlines, controls and CI commands. Its spaces are kept, for pasting."""
    return _COMMAND.sub(r"\1\\[", plain(text).replace("\n", "\\n"))


def marked(line: str) -> str:
    """Marks a line as a quotation if it starts as a verdict or a runner's command does."""
    return _POSING.sub(r"\1> ", line)


def safe_line(text: str) -> str:
    """Escapes and marks a whole line, any part of which may be foreign."""
    return marked(inline(text))


def escaped_json(text: str) -> str:
    """Gives the same JSON, with no runner's command in its strings."""
    return _COMMAND.sub(r"\1\\u005b", text)


def blocked_lines(reason: str, fix: str) -> str:
    """Gives the two lines that say why something is blocked, and how to fix it."""
    return f"BLOCKED  Could not be measured: {inline(reason.strip())}\n  fix  {inline(fix.strip())}"
