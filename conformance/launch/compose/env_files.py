"""A first look at the env files that Compose will read: for their secrets and their size."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from conformance.errors import BadInput
from conformance.launch.compose.document import MAX_CHARACTERS
from conformance.textfile import MEGABYTE, read_text

_REFERENCE = re.compile(r"\$\$|\$\{?([A-Za-z_]\w*)", re.ASCII)
# Compose also takes `NAME: value`.
_COLON = re.compile(r"^([ \t]*[\w.-]+)[ \t]*:", re.MULTILINE)


def references(text: str) -> list[str]:
    """The names of the variables that the text asks for."""
    return [name for name in _REFERENCE.findall(text) if name]


def read_env_file(path: Path) -> list[tuple[str, str]]:
    """Its names and values, as written. Complaints about it are left to Compose."""
    if not path.is_file():
        return []
    bindings = parse_stream(io.StringIO(_COLON.sub(r"\1=", read_text(path))))
    return [(b.key, b.value) for b in bindings if b.key and b.value is not None]


class Expansion:
    """Bounds the text that variables can grow into, since each can repeat the one before it."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._lengths = {name: len(value) for name, value in environ.items()}
        self._total = 0

    def define(self, values: Iterable[tuple[str, str]], path: Path) -> None:
        for name, text in values:
            self._lengths[name] = max(self._lengths.get(name, 0), self.count(text, path))

    def count(self, text: str, path: Path) -> int:
        length = len(text) + sum(self._lengths.get(name, 0) for name in references(text))
        self._total += length
        if self._total > 2 * MAX_CHARACTERS:
            limit = 2 * MAX_CHARACTERS // MEGABYTE
            raise BadInput(f"{path}: its variables expand past the limit of {limit} MB")
        return length
