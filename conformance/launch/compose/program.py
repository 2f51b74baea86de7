"""Runs Compose's `config`, which starts nothing and needs no daemon."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from conformance.base.errors import Blocked
from conformance.base.timeouts import timeout
from conformance.launch.compose.mirror import Mirror
from conformance.launch.compose_program import find_compose

_DOCTOR = "run `conformance doctor`"
_NEVER_FETCH = {"COMPOSE_EXPERIMENTAL_GIT_REMOTE": "0", "COMPOSE_EXPERIMENTAL_OCI_REMOTE": "0"}


class Complaint(Exception):
    """What Compose said of a file that it refused. It may quote a secret."""


def config(
    options: Sequence[str],
    services: Sequence[str],
    environ: Mapping[str, str],
    text: str = "",
    mirror: Mirror | None = None,
) -> dict[str, Any]:
    """Gives the project as Compose resolves it, or raises Complaint. `text` is the file `-`."""
    words = [*options, "config", "--format=json", "--", *services]
    mirror = mirror or Mirror()
    try:
        return parsed(mirror.real(printed(words, environ, text)))
    except Complaint as complaint:
        raise Complaint(mirror.real(str(complaint))) from None


def settings_folder() -> Path:
    """Gives the folder through which the plugin is found, whatever HOME files are read with."""
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")


def printed(
    words: Sequence[str],
    environ: Mapping[str, str],
    text: str = "",
    *,
    through: Sequence[str] = (),
) -> str:
    """Runs Compose, as the last words of `through`, and gives its output or raises Complaint."""
    seconds = timeout(60)
    try:
        done = subprocess.run(
            [*through, *_program(), *words],
            input=text,
            env={"DOCKER_CONFIG": str(settings_folder()), **environ, **_NEVER_FETCH},
            capture_output=True,
            timeout=seconds,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise Blocked(
            f"Compose's `config` did not answer within {seconds:g} seconds",
            "run it by hand; an env file that is a pipe makes it wait",
        ) from None
    except OSError as error:
        raise Blocked(f"Compose cannot be run: {error.strerror}", _DOCTOR) from None
    if done.returncode > 0:
        raise Complaint(done.stderr)
    return done.stdout


def parsed(output: str) -> dict[str, Any]:
    """Reads the project that `config --format=json` printed."""
    try:
        # It doubles every dollar sign, so that its output is a compose file again.
        return dict(json.loads(output.replace("$$", "$")))
    except (ValueError, TypeError):
        raise Blocked("Compose's `config` printed no project", _DOCTOR) from None


@functools.cache
def _program() -> tuple[str, ...]:
    program, *words = find_compose()
    return (shutil.which(program) or program, *words)
