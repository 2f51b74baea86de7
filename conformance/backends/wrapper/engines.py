"""Keeps a wrapper from any container engine, which would start whatever it asks for."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence

from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked

_PROGRAMS = ("docker", "podman", "nerdctl", "docker-compose", "podman-compose", "podman-remote")
_FOLDER, _CALLED = "engines", "engines/called"
_FIX = (
    "measure the container that it starts: conformance run --launcher -- COMMAND..., "
    "with the command as you type it"
)
_OF_A_LINE = (
    "give the engine's own line with no --wrapper, as in: conformance run -- docker run ...; "
    "or, for a program that builds that line: conformance run --launcher -- COMMAND..."
)
#: A client that was turned away, or a shell or a script that found none.
_MISSED_AN_ENGINE = re.compile(
    rf"no-engine|(?<![\w.-])({'|'.join(_PROGRAMS)})'?:? (is |command )?"
    r"(not found|not installed|No such file|ENOENT)",
    re.IGNORECASE,
)


class EngineCalled(Blocked):
    """The wrapper uses a container engine, so it cannot be measured as a wrapper."""

    def __init__(self, how: str, fix: str = _FIX) -> None:
        unseen = "an image and ports that a wrapper's checks cannot see"
        super().__init__(f"the wrapper {how}, so it has {unseen}", fix)


def refuse_named_engine(words: Sequence[str]) -> None:
    """Raises EngineCalled for a line like `sudo /usr/bin/docker run`, which ignores our PATH."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        starts = following in ("run", "exec", "compose", "container") or word == words[0]
        if os.path.basename(word) in _PROGRAMS and starts:
            raise EngineCalled(f"calls {os.path.basename(word)}", _OF_A_LINE)


def without_engines(environment: Mapping[str, str], stand_ins: StandIns) -> dict[str, str]:
    """Gives an environment in which an engine's program only leaves a note, and none answers."""
    folder, path = stand_ins.top / _FOLDER, environment.get("PATH", os.defpath)
    folder.mkdir()
    note = shlex.quote(str(stand_ins.top / _CALLED))
    for name in (name for name in _PROGRAMS if shutil.which(name, path=path)):
        (folder / name).write_text(f"#!/bin/sh\necho {name} >{note}\nexit 125\n")
        (folder / name).chmod(0o755)
    # These turn away a client that is called by its full path, or through a library.
    nowhere = f"unix://{folder}/no-engine"
    return {
        **environment,
        "PATH": f"{folder}{os.pathsep}{path}",
        **dict.fromkeys(("DOCKER_HOST", "CONTAINER_HOST"), nowhere),
    }


def refuse_engine_calls(stand_ins: StandIns, said: str = "") -> None:
    """Raises EngineCalled if the wrapper tried an engine. `said` is its output as it failed."""
    if os.path.exists(stand_ins.top / _CALLED) or _MISSED_AN_ENGINE.search(said):
        raise EngineCalled("calls a container engine, and nothing was passed on")
