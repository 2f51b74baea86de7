"""The lifecycle commands that run inside, as a launch's hooks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.launch.devcontainer.document import Document
from conformance.launch.devcontainer.settings import LIFECYCLE, Command, Metadata, merge
from conformance.launch.devcontainer.variables import Variables, spelled
from conformance.model.launch import Hook, Launch

_AT_CREATION = ("onCreateCommand", "updateContentCommand", "postCreateCommand")
AT_EACH_START = ("postStartCommand", "postAttachCommand")

_OF_THE_CONTAINER = re.compile(r"\$\{containerEnv:([A-Za-z_]\w*)(?::([^}]{0,4096}))?\}", re.ASCII)


def with_hooks(
    launch: Launch, layers: Sequence[Metadata], document: Document, variables: Variables
) -> Launch:
    """Adds every layer's lifecycle commands to a launch, in the order in which they run."""
    remote = merge(layers).remote_env
    environment = tuple(each for each in launch.environment if each.name in remote)
    user, folder = launch.exec_user or launch.user, launch.workspace or variables.workspace

    def hooks(keys: Sequence[str]) -> Iterator[Hook]:
        for key in keys:
            written = [c for layer in layers for c in _commands(getattr(layer, LIFECYCLE[key]))]
            # An image that was built from this file repeats the file's commands in its label.
            for words in reversed(dict.fromkeys(reversed(written))):
                with document.reading(key):
                    hook = Hook(key, _filled(words, variables), user, folder, environment)
                yield hook

    first, later = tuple(hooks(_AT_CREATION)), (*launch.hooks, *hooks(AT_EACH_START))
    return replace(launch, first_hooks=first, hooks=later)


def _commands(command: Command) -> Iterator[tuple[str, ...]]:
    for each in command.values() if isinstance(command, dict) else [command]:
        if each and isinstance(each, str):
            yield ("/bin/sh", "-c", each)
        elif each and isinstance(each, list):
            yield tuple(map(spelled, each))


def _filled(words: Sequence[str], variables: Variables) -> tuple[str, ...]:
    """A shell inside fills in ${containerEnv:NAME}: only it knows the image's variables."""
    pieces: list[str] = []

    def parameter(text: str) -> str:
        pieces.append(variables.safe(text).replace("\0", ""))
        return f"${{{len(pieces)}}}"

    script = "exec"
    for word in words:
        first, *rest = _OF_THE_CONTAINER.split(word)
        script += f' "{parameter(first)}'
        for name, default, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            script += f"${{{name}-{parameter(default) if default else ''}}}{parameter(after)}"
        script += '"'
    return tuple(pieces) if len(pieces) == len(words) else ("/bin/sh", "-c", script, "sh", *pieces)
