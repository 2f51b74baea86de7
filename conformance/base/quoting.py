"""Spells words so that a shell, Compose or systemd takes them as they are."""

import os
import re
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


def for_compose(text: str) -> str:
    """Keeps Compose from reading a `$` as a variable."""
    return text.replace("$", "$$")


def for_systemd(text: str) -> str:
    """Keeps systemd from reading a `%` as a specifier, or a `$` as a variable."""
    return re.sub("[%$]", r"\g<0>\g<0>", text)


def _escaped(character: str) -> str:
    if character.isprintable() and character not in "\\'":
        return character
    # Octal, since shells disagree on where a hexadecimal escape ends.
    return "\\n" if character == "\n" else "".join(f"\\{b:03o}" for b in os.fsencode(character))
