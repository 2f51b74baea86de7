"""Reads a `docker compose` line: `run`, `up` or `exec`, with Compose's own options."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import NO_DRAFTS, Drafts
from conformance.launch.compose.project import read_compose, usual_folder
from conformance.launch.compose.service import POST_START
from conformance.launch.flag_effects import with_flags
from conformance.launch.options import Options
from conformance.launch.sessions import EXEC_SWITCHES, EXEC_VALUED, entered
from conformance.model.launch import Flag, Launch, with_difference

_GLOBAL = "f/file p/project-name project-directory env-file profile ansi progress parallel"
#: podman-compose's own. Docker's Compose does not know them, and they change no container.
_ONLY_PODMANS = ("in-pod", "podman-path")
_GLOBAL_SWITCHES = "compatibility all-resources dry-run verbose no-ansi version v help h"
_AS_FOR_RUN = "e/env u/user w/workdir p/publish cap-add cap-drop l/label name"
_VALUED = {
    "run": f"{_AS_FOR_RUN} v/volume entrypoint env-from-file pull",
    "exec": EXEC_VALUED,
    "ps": "format filter status",
    "build": "build-arg builder m/memory progress ssh",
}
_OTHERS_VALUED = "t/timeout attach no-attach exit-code-from pull scale wait-timeout rmi index"
_SWITCHES = f"{EXEC_SWITCHES} P/service-ports q/quiet a/all"
#: None of these changes what `run` starts.
_SPENT = """build detach dry-run interactive no-TTY no-tty no-deps pull quiet quiet-build quiet-pull
    remove-orphans rm service-ports tty use-aliases entrypoint volume"""


class ComposeLine:
    """The words that follow `docker compose`."""

    def __init__(self, words: Sequence[str]) -> None:
        """Raises BadInput for an option of the project's that is not known."""
        self.project = Options(words, f"{_GLOBAL} {' '.join(_ONLY_PODMANS)}", mixed=False)
        known = [each.rpartition("/")[2] for each in _GLOBAL.split()]
        for name, _ in self.project.given:
            if name not in (*known, *_ONLY_PODMANS, *_GLOBAL_SWITCHES.split()):
                raise BadInput(f"Compose's option --{name} is not known, and could open anything")
        #: The options that say which project it is.
        self.before = [f"--{name}={value}" for name, value in self.project.given if name in known]
        self.subcommand, *self.after = self.project.rest or [""]
        self.has_command = self.subcommand in ("run", "exec")
        valued = _VALUED.get(self.subcommand, _OTHERS_VALUED)
        self.options = Options(self.after, valued, _SWITCHES, mixed=not self.has_command)
        self.services = self.options.rest[:1] if self.has_command else self.options.rest


def read_compose_line(
    words: Sequence[str],
    service: str | None,
    cwd: Path,
    environ: Mapping[str, str],
    drafts: Drafts = NO_DRAFTS,
) -> Launch:
    """Reads what follows `docker compose`. `service` is the agent's, where `up` starts several."""
    line = ComposeLine(words)
    if line.subcommand not in ("run", "up", "exec"):
        raise BadInput("expected `compose run SERVICE`, `compose up` or `compose exec SERVICE`")
    if line.has_command and not line.services:
        raise BadInput(f"`compose {line.subcommand}` names no service")
    if line.has_command and service not in (None, *line.services):
        raise BadInput(f"it starts {line.services[0]}, and --service names {service}")
    if service is None and line.services[1:]:
        raise BadInput(f"name the agent's with --service: {', '.join(line.services)}")
    folder = line.project.last("project-directory")
    files = [cwd / each for each in line.project.every("file")]
    launch = read_compose(
        files or [usual_folder(cwd / folder, environ)],
        service or "".join(line.services) or None,
        {**environ, **_as_variables(line.project, cwd)},
        beside=[] if line.has_command else line.services,
        whole_project=line.subcommand == "exec" or not line.services,
        folder=Path(os.path.normpath(cwd / folder)) if folder else None,
        drafts=drafts,
    )
    if line.subcommand == "exec":
        return entered(launch, line.options, environ)
    return as_run(launch, line.options, cwd, environ) if line.has_command else launch


def _as_variables(options: Options, cwd: Path) -> dict[str, str]:
    variables = {
        "COMPOSE_PROJECT_NAME": options.last("project-name"),
        "COMPOSE_PROFILES": ",".join(options.every("profile")),
        "COMPOSE_ENV_FILES": ",".join(str(cwd / each) for each in options.every("env-file")),
    }
    return {name: value for name, value in variables.items() if value}


def as_run(launch: Launch, options: Options, cwd: Path, environ: Mapping[str, str]) -> Launch:
    """Gives a service's launch as `compose run` with these options starts it."""
    volumes = [Flag("--volume", each) for each in options.every("volume")]
    added = with_flags(replace(launch, project=cwd, mounts=()), volumes, environ)
    targets = {mount.target for mount in added.mounts}
    mounts = (*(mount for mount in launch.mounts if mount.target not in targets), *added.mounts)
    ports = launch.ports if options.on("service-ports") else ()
    flags = [
        Flag("--env-file" if name == "env-from-file" else f"--{name}", value)
        for name, value in options.given
        if name not in _SPENT.split()
    ]
    run = with_flags(replace(added, mounts=mounts, ports=ports), flags, environ)
    if options.every("entrypoint"):
        try:
            entrypoint = tuple(shlex.split(options.last("entrypoint")))
        except ValueError as error:
            raise BadInput(f"--entrypoint: {error}") from None
        run = replace(run, entrypoint=entrypoint, command=None)
    run = replace(run, project=launch.project, command=tuple(options.rest[1:]) or run.command)
    return _without_hooks(run) if run.hooks else run


def _without_hooks(run: Launch) -> Launch:
    said = (
        "post_start is not run: `compose run` skips it, or in newer versions starts the command "
        "without waiting for it. `setup` under the policy's [network] can run it"
    )
    others = tuple(each for each in run.differences if each != POST_START)
    return with_difference(replace(run, hooks=(), differences=others), said)
