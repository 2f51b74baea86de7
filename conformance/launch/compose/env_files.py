"""A first look at the env files that Compose will read: for their secrets and their size."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE
from conformance.launch import env_lines
from conformance.launch.compose.document import MAX_CHARACTERS

_REFERENCE = re.compile(r"\$\$|\$\{?([A-Za-z_]\w*)", re.ASCII)
# Compose also takes `NAME: value`.
_COLON = re.compile(r"^([ \t]*[\w.-]+)[ \t]*:", re.MULTILINE)
# As Compose reads one: a quoted value can span lines, and another can start where it ends.
_STATEMENT = re.compile(
    r"#.*|(?=\S)(?:export[ \t]+)?(?P<name>[^=:\n]*)"
    r"""(?:[=:][ \t]*(?:"(?P<double>(?:\\[\s\S]|[^"\\])*+)"|'(?P<single>(?:\\[\s\S]|[^'\\])*+)'"""
    r"|(?P<bare>.*)))?"
)
#: No name that Compose accepts has a space, so these keys never meet a variable's.
_UNSURE = "unsure "


def references(text: str) -> list[str]:
    """Lists the names of the variables that the text asks for."""
    return [name for name in _REFERENCE.findall(text) if name]


def read_env_file(path: Path) -> list[tuple[str, str]]:
    """Reads an env file's names and values as written, then the entries for `made_up_names`.

    Raises BadInput for CR line ends. Other complaints about it are left to Compose."""
    if not path.is_file():
        return []
    text = env_lines.read_env_text(path)
    bindings = parse_stream(io.StringIO(_COLON.sub(r"\1=", text)))
    values = [(b.key, b.value) for b in bindings if b.key and b.value is not None]
    unsure = [(_UNSURE + line.name, env_lines.made_up_name(line, path)) for line in _unsure(text)]
    return values + unsure


def made_up_names(values: Mapping[str, str]) -> dict[str, str]:
    """Picks, from what env files gave, the name to use for each text that may not be a name."""
    return {key.removeprefix(_UNSURE): v for key, v in values.items() if key.startswith(_UNSURE)}


def variables_in(values: Mapping[str, str]) -> dict[str, str]:
    """Picks, from what env files gave, the names and values alone."""
    return {name: value for name, value in values.items() if not name.startswith(_UNSURE)}


def _unsure(text: str) -> list[env_lines.Line]:
    """With `format: raw` Compose reads a file as the engines do, so both readings are judged."""
    statements = list(_statements(text))
    names = {line.name for line in statements}
    raw = env_lines.unsure_lines(env_lines.plain_lines(text), ())
    unsure = [*env_lines.unsure_lines(statements, ()), *(r for r in raw if r.name not in names)]
    return [line for line in unsure if line.value is not None]


def _statements(text: str) -> Iterator[env_lines.Line]:
    number, reached = 1, 0
    for found in _STATEMENT.finditer(text):
        number += text.count("\n", reached, found.start())
        reached = found.start()
        if found["name"] is not None:
            values = (v for v in found.group("double", "single", "bare") if v is not None)
            yield env_lines.Line(number, found["name"].rstrip(), next(values, None))


class Expansion:
    """Bounds the text that variables can grow into, since each can repeat the one before it."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._lengths = {name: len(value) for name, value in environ.items()}
        self._total = 0

    def define(self, values: Iterable[tuple[str, str]], path: Path) -> None:
        """Counts an env file's values, and keeps the length that each name can expand to."""
        for name, text in values:
            self._lengths[name] = max(self._lengths.get(name, 0), self.count(text, path))

    def count(self, text: str, path: Path) -> int:
        """Adds the text's expanded length to the total, and gives it. Raises past the limit."""
        length = len(text) + sum(self._lengths.get(name, 0) for name in references(text))
        self._total += length
        if self._total > 2 * MAX_CHARACTERS:
            limit = 2 * MAX_CHARACTERS // MEGABYTE
            raise BadInput(f"{path}: its variables expand past the limit of {limit} MB")
        return length
