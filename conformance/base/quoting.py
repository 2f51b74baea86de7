"""Spells words for a shell that a person pastes them into."""

import os
import shlex
from collections.abc import Iterable


def quoted(word: str) -> str:
    """Quotes a word for a shell, on one line and in printable characters."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(map(_escaped, word)) + "'"


def joined(words: Iterable[str]) -> str:
    """Quotes each word, and joins them into a command line."""
    return " ".join(map(quoted, words))


def _escaped(character: str) -> str:
    if character.isprintable() and character not in "\\'":
        return character
    # Octal, since shells disagree on where a hexadecimal escape ends.
    return "\\n" if character == "\n" else "".join(f"\\{b:03o}" for b in os.fsencode(character))
