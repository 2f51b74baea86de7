"""Gives each check that did not pass the file and the line that cause it."""

import os
from dataclasses import replace
from pathlib import Path

from conformance.base.repository import named_from, repository_of
from conformance.model.launch import Form, Launch
from conformance.model.promises import Status
from conformance.model.results import Check, Run

_WITH_FILES = (Form.COMPOSE, Form.DEVCONTAINER, Form.QUADLET, Form.LAUNCHER)


def placed(run: Run, launch: Launch, asked: Launch | None = None) -> Run:
    """Fills in `file` and `line`, unless the run passed. It changes no verdict, and never raises.

    `asked` is the launch of the request, which for a launcher holds its command."""
    if run.status is Status.PASSED or launch.form not in _WITH_FILES:
        return run
    try:
        return replace(run, checks=_placed(run.checks, launch, asked))
    except Exception as error:  # The findings matter more than their lines.
        # Only the kind of error is told, since its text may quote a secret in the file.
        said = f"the launch's files could not be read again for lines ({type(error).__name__})"
        return replace(run, notes=(*run.notes, said))


def _placed(checks: tuple[Check, ...], launch: Launch, asked: Launch | None) -> tuple[Check, ...]:
    from conformance.launch.places.causes import Causes
    from conformance.launch.places.reader import settings_of

    programs = _programs(asked) if asked and launch.form is Form.LAUNCHER else []
    settings = settings_of(launch, os.environ, programs)
    if not settings:
        return checks
    root = repository_of(settings[-1].file if programs else Path(launch.origin))
    names = {file: named_from(root, file) for file in {each.file for each in settings}}
    causes = Causes(launch, settings)

    def with_place(check: Check) -> Check:
        if check.status is Status.PASSED or not (cause := causes.of(check, checks)):
            return check
        return replace(check, file=names[cause.file], line=cause.line)

    return tuple(map(with_place, checks))


def _programs(asked: Launch) -> list[Path]:
    from conformance.launcher.command import read_command

    paths = read_command(asked.wrapper, asked.project, os.environ).paths
    # An interpreter or an engine can be a script too, and is none of the user's.
    return [Path(path) for path in paths if not path.startswith(("/usr/bin/", "/bin/"))]
