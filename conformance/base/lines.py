"""Keeps foreign text on the line that we put it on, where it is neither a command nor a verdict."""

import re

from conformance.base.text import plain

#: CI runners obey ##[command] and ##vso[command] anywhere in a line.
_COMMAND = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)

_UNSEEN = r"(?:[\s\u200b-\u200f\u2060\ufeff]|\x1b\[[0-9;]*m)*"
# GitHub trims a line before it looks for ::command::, so an indent protects nothing.
_POSING = re.compile(rf"\A({_UNSEEN})(?=::|PASSED|FAILED|BLOCKED)")


def inline(text: str) -> str:
    """The text with its newlines and controls as escapes. Its spaces are kept, for pasting."""
    return _COMMAND.sub(r"\1\\[", plain(text).replace("\n", "\\n"))


def marked(line: str) -> str:
    """The line, marked as a quotation if it starts as a verdict or a runner's command does."""
    return _POSING.sub(r"\1> ", line)


def safe_line(text: str) -> str:
    """A whole line, any part of which may be foreign."""
    return marked(inline(text))


def escaped_json(text: str) -> str:
    """The same JSON, with no runner's command in its strings."""
    return _COMMAND.sub(r"\1\\u005b", text)


def blocked_lines(reason: str, fix: str) -> str:
    return f"BLOCKED  {inline(reason.strip())}\n  fix  {inline(fix.strip())}"
