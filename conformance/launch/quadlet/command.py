"""Works out the command that systemd would run for a service: its specifiers and variables."""

import grp
import os
import pwd
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, read_text
from conformance.launch.filled_in import canaries_for
from conformance.launch.quadlet.unit import Unit, split_words

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_WHOLE_WORD = re.compile(rf"\$({_NAME})")
_WITHIN = re.compile(rf"\$\$|\$\{{({_NAME})\}}")
_ASSIGNED = re.compile(
    rf"""^[ \t]*({_NAME})[ \t]*=[ \t]*(?:'([^']*)'|"((?:[^"\\]|\\.)*+)"|((?:[^\n\\]|\\.)*+))""",
    re.MULTILINE | re.DOTALL,
)
_OF_THE_SYSTEM = {
    "h": "/root",
    "u": "root",
    "U": "0",
    "g": "root",
    "G": "0",
    "t": "/run",
    "E": "/etc",
    "C": "/var/cache",
    "D": "/usr/share",
    "S": "/var/lib",
    "L": "/var/log",
}


@dataclass(frozen=True)
class Manager:
    """The systemd that starts the units: the user's, or the system's."""

    for_user: bool
    #: Ours stands for the manager's own.
    environ: Mapping[str, str] = field(repr=False)

    def specifiers(self, unit: Unit) -> dict[str, str]:
        """Gives what each `%` letter stands for in a unit."""
        stem = unit.name.removesuffix(".service")
        prefix, _, instance = stem.partition("@")
        names = {"n": unit.name, "N": stem, "p": prefix, "i": instance}
        names |= {"j": prefix.rpartition("-")[2]}
        names |= {letter.upper(): _unescaped(names[letter]) for letter in "pij"}
        host = os.uname().nodename
        machine = {"H": host, "l": host.partition(".")[0], "v": os.uname().release}
        fixed = {"%": "%", "T": "/tmp", "V": "/var/tmp", "f": f"/{_unescaped(instance or prefix)}"}
        return names | machine | fixed | (self._of_the_user() if self.for_user else _OF_THE_SYSTEM)

    def _of_the_user(self) -> dict[str, str]:
        home, uid = self.environ.get("HOME") or str(Path.home()), str(os.getuid())
        state = self.environ.get("XDG_STATE_HOME") or f"{home}/.local/state"
        return {
            "h": home,
            "u": _name_of(os.getuid(), pwd.getpwuid),
            "U": uid,
            "g": _name_of(os.getgid(), grp.getgrgid),
            "G": str(os.getgid()),
            "t": self.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{uid}",
            "E": self.environ.get("XDG_CONFIG_HOME") or f"{home}/.config",
            "C": self.environ.get("XDG_CACHE_HOME") or f"{home}/.cache",
            "D": self.environ.get("XDG_DATA_HOME") or f"{home}/.local/share",
            "S": state,
            "L": f"{state}/log",
        }


@dataclass(frozen=True)
class Command:
    """The generator's own `ExecStart`, as Podman would get it."""

    #: After the program's name. A variable that holds a secret gives a canary.
    arguments: tuple[str, ...] = field(repr=False)
    environ: Mapping[str, str] = field(repr=False)
    folder: Path
    #: The variables that it uses, and that nothing sets here.
    unset: tuple[str, ...]
    #: The service's environment files.
    files: tuple[str, ...]


def command_of(unit: Unit, manager: Manager) -> Command:
    """Gives the Podman command of a service. Raises BadInput where systemd would refuse it."""
    specifiers = manager.specifiers(unit)
    environ, files = _environment(unit, manager)
    written = split_words(unit.last("Service", "ExecStart"))[1:]
    words = [_specified(word, specifiers) for word in written]
    used = [name for word in words for name in _names_in(word)]
    if sum(len(environ.get(name, "")) for name in used) > MEGABYTE:
        raise BadInput("its variables expand past the limit of 1 MB")
    safe = environ | canaries_for(environ)
    folder = _specified(unit.last("Service", "WorkingDirectory").removeprefix("-"), specifiers)
    usual = specifiers["h"] if manager.for_user or folder == "~" else "/"
    return Command(
        tuple(each for word in words for each in _expanded(word, safe)),
        environ,
        Path(folder if folder.startswith("/") else usual),
        tuple(dict.fromkeys(name for name in used if name not in environ)),
        tuple(files),
    )


def filler(unit: Unit, manager: Manager) -> Callable[[str], str]:
    """Gives the function that fills in the specifiers and variables of one word of a service."""
    specifiers, (environ, _) = manager.specifiers(unit), _environment(unit, manager)
    return lambda word: " ".join(_expanded(_specified(word, specifiers), environ))


def _environment(unit: Unit, manager: Manager) -> tuple[dict[str, str], list[str]]:
    specifiers = manager.specifiers(unit)
    environ, files = dict(manager.environ), []
    for value in unit.every("Service", "Environment"):
        pairs = (_specified(word, specifiers).partition("=") for word in split_words(value))
        environ |= {name: text for name, is_assigned, text in pairs if is_assigned}
    for value in unit.every("Service", "EnvironmentFile"):
        files.append(_specified(value.removeprefix("-"), specifiers))
        if os.path.exists(files[-1]) or not value.startswith("-"):
            environ |= _read_variables(Path(files[-1]))
    return environ, files


def _specified(text: str, specifiers: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        if found[1] not in specifiers:
            raise BadInput(
                f"the specifier {found[0]} is not known; write its value, or %% for a percent sign"
            )
        return specifiers[found[1]]

    return re.sub(r"%([A-Za-z0-9%])", value_of, text)


def _names_in(word: str) -> list[str]:
    whole = _WHOLE_WORD.fullmatch(word)
    return [whole[1]] if whole else list(filter(None, _WITHIN.findall(word)))


def _expanded(word: str, environ: Mapping[str, str]) -> list[str]:
    """`$NAME` counts only as a word of its own, and is split. `${NAME}` counts anywhere."""
    if whole := _WHOLE_WORD.fullmatch(word):
        return split_words(environ.get(whole[1], ""))
    return [_WITHIN.sub(lambda found: environ.get(found[1], "") if found[1] else "$", word)]


def _read_variables(path: Path) -> dict[str, str]:
    if os.path.exists(path) and not (path.is_file() or path == Path(os.devnull)):
        raise BadInput(f"{path}: cannot be read: not a regular file")
    return dict(_assignments(read_text(path)))


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for name, single, double, bare in _ASSIGNED.findall(text):
        escapable = r'\\([\n"\\`$])' if double else r"\\([\s\S])"
        value = re.sub(escapable, lambda found: found[1].strip("\n"), double or bare.rstrip())
        yield name, single or value


def _unescaped(name: str) -> str:
    """In a unit's name, a dash stands for a slash."""
    return re.sub(r"\\x([0-9a-f]{2})", lambda found: chr(int(found[1], 16)), name.replace("-", "/"))


def _name_of(number: int, look_up: Callable[[int], Sequence[Any]]) -> str:
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)
