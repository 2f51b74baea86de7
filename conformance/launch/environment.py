"""Variables, as `-e` and env files give them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from conformance.errors import BadInput
from conformance.launch.model import Origin, Variable
from conformance.textfile import read_text


def parse_variable(text: str, environ: Mapping[str, str]) -> list[Variable]:
    """Reads NAME=VALUE, NAME, or Podman's PREFIX*, which inherits every name that starts so."""
    name, equals, value = text.partition("=")
    if not name:
        raise BadInput("a variable has no name; expected NAME or NAME=VALUE")
    if equals:
        return [Variable(name, value)]
    if name.endswith("*"):
        return inherited(sorted(each for each in environ if each.startswith(name[:-1])), environ)
    return inherited([name], environ)


def inherited(names: Iterable[str], environ: Mapping[str, str]) -> list[Variable]:
    return [Variable(name, environ.get(name), Origin.INHERITED) for name in names]


def read_env_file(path: Path, environ: Mapping[str, str]) -> list[Variable]:
    """As the engines read it: a value is the rest of its line, quotes and all."""
    variables = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, equals, value = line.lstrip().partition("=")
        # The line itself is never shown: it may be part of a secret.
        if name.split() != [name] or "\0" in line:
            raise BadInput(
                f"{path}: line {number}: expected NAME or NAME=VALUE, "
                "with no `export` and no space in or after the name"
            )
        variables += [Variable(name, value, Origin.FILE)] if equals else inherited([name], environ)
    return variables


def merged(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    """One variable for each name: the last."""
    return tuple({variable.name: variable for variable in variables}.values())
