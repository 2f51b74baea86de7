"""Lists what a launch's files say, by the launch's form."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from conformance.launch.places.written import Written
from conformance.model.launch import MEASURED, Form, Launch


def settings_of(
    launch: Launch, environ: Mapping[str, str], programs: Sequence[Path] = ()
) -> list[Written]:
    """Lists a launch's settings, each after those that it overrides.

    `programs` are the files that a launcher's command names."""
    files = [Path(each) for each in launch.files]
    match launch.form:
        case Form.COMPOSE:
            return _in_compose(files, launch, environ)
        case Form.DEVCONTAINER:
            from conformance.launch.places.devcontainer import in_devcontainer

            own = in_devcontainer(Path(launch.origin), environ)
            return [*_in_compose(files, launch, environ), *own]
        case Form.QUADLET:
            from conformance.launch.places.quadlet import in_quadlets

            units = {each.service: Path(each.origin) for each in launch.others}
            return in_quadlets(units | {MEASURED: Path(launch.origin)}, files)
        case Form.LAUNCHER:
            from conformance.launch.places.script import compose_files, in_scripts, read_scripts

            if scripts := read_scripts(programs):
                composed = _in_compose(compose_files(scripts, launch.project), launch, environ)
                return [*in_scripts(scripts, {**environ, "PWD": str(launch.project)}), *composed]
    return []


def _in_compose(files: Sequence[Path], launch: Launch, environ: Mapping[str, str]) -> list[Written]:
    if not (files and launch.service):
        return []
    from conformance.launch.places.compose import in_compose

    return in_compose(files, launch.service, {**environ, "PWD": str(Path.cwd())})
