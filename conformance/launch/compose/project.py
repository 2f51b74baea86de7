"""From compose files and a service's name to a launch."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from conformance.errors import BadInput
from conformance.launch.compose.complaints import explain
from conformance.launch.compose.dependencies import read_with_dependencies
from conformance.launch.compose.program import Complaint, config
from conformance.launch.compose.service import Resolved
from conformance.launch.compose.sources import Sources, gather
from conformance.launch.compose.variables import Variables
from conformance.launch.model import Launch
from conformance.launch.remarks import with_difference
from conformance.launch.secrecy import hidden

_USUAL_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")


def read_compose(
    files: Sequence[Path],
    service: str | None,
    environ: Mapping[str, str],
    *,
    beside: Sequence[str] | None = (),
    default_name: str | None = None,
) -> Launch:
    """`beside` names other services that start too: None means all that have no profile."""
    sources = Sources([_file(path) for path in files])
    environ = _as_in_a_shell(environ)
    try:
        gather(sources, environ)
        name = _choose(service, sources)
        others = _unprofiled(sources) if beside is None else [_choose(b, sources) for b in beside]
        options = [f"--file={path}" for path in sources.files] + _naming(
            default_name, sources, environ
        )
        variables = Variables(sources, environ)
        model = config(options, [name, *others], variables.for_compose())
        launch = read_with_dependencies(name, others, Resolved(model, sources, variables))
    except (BadInput, Complaint) as error:
        text = explain(str(error), sources) if isinstance(error, Complaint) else str(error)
        raise BadInput(
            hidden(text, {**sources.service_values, **sources.dotenv, **environ})
        ) from None
    return _noting_overrides(launch, sources.files)


def _file(path: Path) -> Path:
    """A folder stands for the compose file in it."""
    path = Path(os.path.abspath(path))
    return next((path / name for name in _USUAL_NAMES if os.path.isfile(path / name)), path)


def _as_in_a_shell(environ: Mapping[str, str]) -> dict[str, str]:
    """A shell keeps $PWD true, and a program that starts us in another folder may not."""
    is_true = os.path.realpath(environ.get("PWD") or "/") == os.getcwd()
    return dict(environ) if is_true else {**environ, "PWD": os.getcwd()}


def _choose(service: str | None, sources: Sources) -> str:
    names = sorted(sources.services)
    if service in names or (service is None and len(names) == 1):
        return service or names[0]
    if not names:
        raise BadInput(f"{sources.files[0]}: line 1: it has no service under `services:`")
    problem = "name one with --service" if service is None else f"it has no service {service!r}"
    raise BadInput(f"{sources.files[0]}: {problem}; its services are: {', '.join(names)}")


def _unprofiled(sources: Sources) -> list[str]:
    return [
        name
        for name, definitions in sources.services.items()
        if not any(definition.body.get("profiles") for definition in definitions)
    ]


def _naming(default: str | None, sources: Sources, environ: Mapping[str, str]) -> list[str]:
    if "COMPOSE_PROJECT_NAME" in {*environ, *sources.dotenv} or any(
        "name" in document.data for document in sources.documents if document.path in sources.files
    ):
        return []
    # Compose takes the folder's name, and refuses one that has no Latin letter or digit.
    name = re.sub(r"[^a-z0-9_-]", "", (default or sources.files[0].parent.name).lower())
    return [f"--project-name={name.lstrip('_-') or 'project'}"]


def _noting_overrides(launch: Launch, files: Sequence[Path]) -> Launch:
    for suffix in (".yaml", ".yml"):
        override = files[0].with_name(f"{files[0].stem}.override{suffix}")
        if override not in files and override.is_file():
            sentence = f"{override.name} is not read: name it with another --compose"
            launch = with_difference(launch, sentence)
    return launch
