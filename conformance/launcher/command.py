"""The launcher's own command line: its words, its program, and the files that it names."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from conformance.base.errors import BadInput, Blocked
from conformance.launch.misplaced import SCRIPTS
from conformance.launch.pasted import PastedLine
from conformance.launch.secrecy import hidden, with_canaries
from conformance.launcher.withholding import read
from conformance.model.launch import Form, Launch

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PATH = re.compile(r"(?<![\w./}])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[\w./@+-]+")
_MOST_PATHS = 32
_RUNS_ANOTHER = re.compile(
    r"env|sudo|(ba|da|z|k)?sh|python[\d.]*|node|bunx?|npx|uvx?|perl|ruby|run"
)


@dataclass(frozen=True)
class Command:
    """What the user types, with a canary for each secret."""

    words: tuple[str, ...]
    #: The real paths of its program, of what its words name, and of the scripts that those call.
    paths: tuple[str, ...]
    #: Every path that those scripts spell out.
    mentioned: tuple[str, ...]

    def with_arguments(self, arguments: Sequence[str]) -> tuple[str, ...]:
        """Gives the same launcher, with its variables and its interpreter, and other arguments."""
        for at, word in enumerate(self.words):
            leads = word.startswith("-") or _ASSIGNMENT.match(word)
            if not leads and not (
                _RUNS_ANOTHER.fullmatch(os.path.basename(word)) and word[0] != "."
            ):
                return (*self.words[: at + 1], *arguments)
        return (*self.words, *arguments)


def read_command(words: Sequence[str], cwd: Path, environ: Mapping[str, str]) -> Command:
    """Reads the words after `--`. A single one that is no file is split as a shell would."""
    if len(words) == 1 and not os.path.isfile(cwd / words[0]):
        try:
            words = PastedLine(words[0], cwd, environ).words()
        except BadInput as error:
            raise BadInput(hidden(f"--launcher: {error}", environ)) from None
    program = next((word for word in words if not _ASSIGNMENT.match(word)), "")
    if not program:
        raise BadInput("--launcher needs its command after --, as in: --launcher -- ./run-agent.sh")
    found = shutil.which(cwd / program if "/" in program else program, path=environ.get("PATH"))
    if found is None and program != "sudo":
        raise Blocked(
            f"the launcher {hidden(program, environ)!r} is not a program that can be run",
            "give its path and make it executable; for a shell function: bash -c '. FILE; NAME'",
        )
    words = ["env", *words] if words[0] != program else words
    safe = with_canaries(Launch("", Form.LAUNCHER, cwd, wrapper=tuple(words)), environ).wrapper
    paths = [os.path.abspath(found or "/usr"), *_named(words, cwd)]
    mentioned: list[str] = []
    for path in paths:
        mentioned += (spelled := _mentioned_in(path))
        called = (each for each in spelled if _is_program(each) and each not in paths)
        paths += islice(called, max(_MOST_PATHS - len(paths), 0))
    return Command(safe, tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(mentioned)))


def _named(words: Sequence[str], cwd: Path) -> Iterator[str]:
    parts = list(words)
    for script in (word for word in words if " " in word):
        with suppress(ValueError):
            parts += [each.rstrip(";") for each in shlex.split(script)]
    for part in parts:
        path = cwd / _expanded(part.rpartition("=")[2])
        if os.path.isfile(path) or ("/" in part and os.path.isdir(path)):
            yield os.path.abspath(path)
        elif program := shutil.which(part):
            yield os.path.abspath(program)


def _mentioned_in(script: str) -> list[str]:
    text = read(script) if os.path.isfile(script) and os.access(script, os.R_OK) else ""
    found = _PATH.findall(text) if text.startswith("#!") or script.endswith(SCRIPTS) else ()
    folder = os.path.dirname(script)
    return list({os.path.normpath(os.path.join(folder, _expanded(each))): 0 for each in found})


def _is_program(path: str) -> bool:
    """Whether a script may call it, as one does that only hands over to the real launcher."""
    can_run = path.endswith(SCRIPTS) or os.access(path, os.X_OK)
    return can_run and os.path.isfile(path) and not path.startswith(("/usr/", "/bin/"))


def _expanded(path: str) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})/", lambda _: f"{Path.home()}/", path)
