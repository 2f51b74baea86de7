"""Variables, as `-e` and env files give them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.launch import env_lines
from conformance.model.launch import Origin, Variable

_LINES_NAMED = 10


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
    """Makes a variable of each name, with its value in `environ`, or None where it is not set."""
    return [Variable(name, environ.get(name), Origin.INHERITED) for name in names]


def read_env_file(path: Path, environ: Mapping[str, str]) -> tuple[list[Variable], list[str]]:
    """Reads an env file into variables, and the ways in which the engines would read it otherwise.

    Raises BadInput for a line that Docker refuses. No message quotes a line: it may be secret."""
    lines = env_lines.plain_lines(env_lines.read_env_text(path))
    for line in lines:
        if line.name.split() != [line.name] or "\0" in f"{line.name}{line.value}":
            raise BadInput(
                f"{path}: line {line.number}: expected NAME or NAME=VALUE, "
                "with no `export` and no space in or after the name"
            )
    unsure = set(env_lines.unsure_lines(lines, environ))
    variables, left_out, made_up = [], [], []
    for line in lines:
        is_a_prefix = line.value is None and line.name.endswith("*")
        if is_a_prefix and (matching := parse_variable(line.name, environ)):
            variables += matching
        elif line not in unsure and line.value is None:
            variables += inherited([line.name], environ)
        elif line not in unsure:
            variables.append(Variable(line.name, line.value, Origin.FILE))
        elif line.value is None:
            left_out.append(line.number)
        else:
            name = env_lines.made_up_name(line, path)
            variables.append(env_lines.under_name(name, line.name, line.value))
            made_up.append(line.number)
    fates = (
        (left_out, "left out: it names nothing that is set here, and might be part of a secret"),
        (made_up, "given a made-up name: what stands for its name might be part of a secret"),
    )
    return variables, [f"{path}: {_listed(numbers)} {fate}" for numbers, fate in fates if numbers]


def _listed(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]} is"
    more = f" and {len(numbers) - _LINES_NAMED} more" if numbers[_LINES_NAMED:] else ""
    return f"each of lines {', '.join(map(str, numbers[:_LINES_NAMED]))}{more} is"


def merged(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    """Keeps one variable for each name: the last."""
    return tuple({variable.name: variable for variable in variables}.values())
