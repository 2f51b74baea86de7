"""Reads a `docker run` or `podman run` line, and hands a Compose line to its reader."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import NO_DRAFTS, Drafts
from conformance.launch.flag_effects import with_flags
from conformance.launch.flag_words import split_flags
from conformance.launch.pasted import MAX_CHARACTERS, PastedLine
from conformance.launch.secrecy import hidden
from conformance.model.engine import ENGINES
from conformance.model.launch import (
    Form,
    Launch,
    Unreproducible,
    with_difference,
    with_unreproducible,
)

MAX_WORDS = 4096
_EXAMPLE = "expected `docker run FLAGS IMAGE` or `podman run FLAGS IMAGE`"
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)
_PREFIXES = ("$", "sudo", "env", "exec", "command", "time")
_PREFIX_OPTIONS = re.compile(r"-[EHn]+|--preserve-env(=.*)?|--")
_ENGINE_SETTINGS = re.compile(
    r"DOCKER_(HOST|CONTEXT|CONFIG)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_.*"
)
_HARMLESS_GLOBALS = ("-D", "--debug", "-l", "--log-level", "--syslog", "--noout")
_SUBCOMMANDS = ("run", "create", "container", "compose")


def read_run_line(
    words: Sequence[str],
    cwd: Path,
    environ: Mapping[str, str],
    service: str | None = None,
    *,
    drafts: Drafts = NO_DRAFTS,
) -> Launch:
    """Reads the words that follow `--` into a launch. A single word is split as a shell would.

    `service` is the agent's, in a Compose line, whose files `drafts` stand for."""
    launch = Launch(image="", form=Form.RUN_LINE, project=cwd, origin="the run line")
    with _complaints_about(launch, environ):
        _check_limits(words)
        if len(words) == 1:
            line = PastedLine(words[0], cwd, environ)
            _check_limits(words := line.words())
            for name in dict.fromkeys(line.unset):
                launch = with_difference(launch, f"${name} is not set here, and reads as empty")
        rest = deque(words)
        launch, assigned = _read_prefix(launch, rest)
        launch = _read_engine(launch, rest)
        if rest.popleft() == "compose":
            return _read_compose(launch, list(rest), service, {**environ, **assigned}, drafts)
        if service:
            raise BadInput("--service goes with --compose, --launcher or a `docker compose` line")
        flags, positional = split_flags(rest)
        launch = with_flags(launch, flags, {**environ, **assigned})
        return _with_image(launch, positional)


def apply_flags(launch: Launch, words: Sequence[str], environ: Mapping[str, str]) -> Launch:
    """Adds flags that come with no engine and no image, such as a devcontainer's runArgs."""
    with _complaints_about(launch, environ):
        _check_limits(words)
        # With an image after it, the last word can be an unknown flag's value.
        flags, positional = split_flags([*words, ""])
        if not positional:
            raise BadInput(f"{flags[-1].name} needs a value")
        if len(positional) > 1:
            raise BadInput(f"word {len(words) - len(positional) + 2} of the flags is not a flag")
        return with_flags(launch, flags, environ)


@contextmanager
def _complaints_about(launch: Launch, environ: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        place = f"{launch.origin}: " if launch.origin else ""
        raise BadInput(hidden(f"{place}{error}", environ)) from None


def _check_limits(words: Sequence[str]) -> None:
    if len(words) > MAX_WORDS:
        raise BadInput(f"more than the limit of {MAX_WORDS} words")
    if sum(map(len, words)) > MAX_CHARACTERS:
        raise BadInput(f"longer than the limit of {MAX_CHARACTERS} characters")
    if any("\0" in word for word in words):
        raise BadInput("a command line cannot hold a NUL character")


def _read_prefix(launch: Launch, rest: deque[str]) -> tuple[Launch, dict[str, str]]:
    """Takes what comes before the engine, and gives the variables that it sets."""
    assigned = {}
    while rest:
        program = posixpath.basename(rest[0])
        if assignment := _ASSIGNMENT.fullmatch(rest[0]):
            assigned[assignment[1]] = assignment[2]
        elif program == "sudo":
            launch = with_difference(launch, "sudo is left out: the engine is run as this user")
        elif program not in _PREFIXES and not _PREFIX_OPTIONS.fullmatch(rest[0]):
            break
        rest.popleft()
    for name in filter(_ENGINE_SETTINGS.fullmatch, assigned):
        launch = with_unreproducible(launch, _other_engine(name))
    return launch, assigned


def _read_engine(launch: Launch, rest: deque[str]) -> Launch:
    """Takes the engine and its own flags, and leaves the subcommand."""
    if not rest:
        raise BadInput(f"it is empty; {_EXAMPLE}")
    engine = posixpath.basename(rest.popleft())
    if engine.removesuffix("-compose") not in ENGINES:
        other = "pass --launcher if it calls one of them, or else --wrapper"
        raise BadInput(f"it starts with {engine[:40]!r}; {_EXAMPLE}, or {other}")
    if engine not in ENGINES:
        engine = engine.removesuffix("-compose")
        rest.appendleft("compose")
    while rest and rest[0].startswith("-"):
        word = rest.popleft()
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if name == word and rest and not rest[0].startswith("-") and rest[0] not in _SUBCOMMANDS:
            rest.popleft()
        if name not in _HARMLESS_GLOBALS:
            launch = with_unreproducible(launch, _other_engine(f"{engine} {name}"))
    if rest and rest[0] == "container":
        rest.popleft()
    if not rest or rest[0] not in ("run", "create", "compose"):
        raise BadInput(f"`run` does not follow {engine}; {_EXAMPLE}")
    return replace(launch, engine=engine)


def _read_compose(
    line: Launch, words: list[str], service: str | None, environ: Mapping[str, str], drafts: Drafts
) -> Launch:
    from conformance.launch.compose.command_line import read_compose_line

    launch = read_compose_line(words, service, line.project, environ, drafts)
    return replace(
        launch,
        engine=line.engine,
        differences=(*line.differences, *launch.differences),
        unreproducible=(*line.unreproducible, *launch.unreproducible),
    )


def _other_engine(what: str) -> Unreproducible:
    return Unreproducible(
        what,
        "it picks or reconfigures the engine, so the line would run on another one than ours",
        "leave it out, and set the engine up in the environment that `conformance` runs in",
    )


def _with_image(launch: Launch, positional: list[str]) -> Launch:
    if not positional or not positional[0]:
        raise BadInput(f"it names no image; {_EXAMPLE}")
    image, *command = positional
    readable = re.fullmatch(r"[A-Za-z0-9\[][\w./:@\[\]-]*", image, re.ASCII)
    if not readable and all(part.promises for part in launch.unreproducible):
        shown = image.partition("=")[0][:80]
        raise BadInput(f"{shown!r} stands where the image should; is a flag or a quote missing?")
    return replace(launch, image=image, command=tuple(command) or None)
