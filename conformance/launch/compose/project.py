"""From compose files and a service's name to a launch."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput
from conformance.base.textfile import NO_DRAFTS, Drafts
from conformance.launch.compose.complaints import explain
from conformance.launch.compose.dependencies import read_with_dependencies, unread_services
from conformance.launch.compose.document import listed
from conformance.launch.compose.env_files import read_env_file
from conformance.launch.compose.mirror import Mirror, mirrored, refuse_unseen
from conformance.launch.compose.program import Complaint, config
from conformance.launch.compose.service import Resolved
from conformance.launch.compose.sources import Sources, gather, named_env_files
from conformance.launch.compose.variables import Variables
from conformance.launch.secrecy import hidden
from conformance.model.launch import Launch, with_difference, with_unreproducible

_USUAL_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_OVERRIDES = tuple(
    f"{stem}.override.{suffix}"
    for stem in ("compose", "docker-compose")
    for suffix in ("yml", "yaml")
)


def read_compose(
    files: Sequence[Path],
    service: str | None,
    environ: Mapping[str, str],
    *,
    beside: Sequence[str] | None = (),
    whole_project: bool = True,
    default_name: str | None = None,
    folder: Path | None = None,
    drafts: Drafts = NO_DRAFTS,
) -> Launch:
    """Reads one service, with those that it starts with and those that it can reach.

    `beside` names other services that start too: None means all that have no profile.
    `whole_project` says that the user starts the rest as well, as a bare `up` does.
    `folder` is the project's, where that is not the first file's.
    `drafts` are read in place of their files."""
    environ = as_in_a_shell(environ)
    sources = Sources([file for path in files for file in _files(path, environ)], folder, drafts)
    try:
        gather(sources, environ)
        name = _choose(service, sources)
        others = _unprofiled(sources) if beside is None else [_choose(b, sources) for b in beside]
        options = [f"--env-file={path}" for path in named_env_files(environ)]
        options += _naming(default_name, sources, environ)
        variables = Variables(sources, environ)
        running = _running(name, sources, environ) if whole_project else []
        with _mirrored(sources) as mirror:
            options += [f"--file={mirror.of(path)}" for path in sources.files]
            options += [f"--project-directory={mirror.of(folder)}"] if folder else []
            started = [name, *others]
            model, unread = _resolve(options, started, running, variables.for_compose(), mirror)
        running = [each for each in running if each in model["services"]]
        launch = read_with_dependencies(name, others, running, Resolved(model, sources, variables))
        if unread:
            cause = hidden(explain(unread, sources), _known(sources, environ))
            launch = with_unreproducible(launch, unread_services(cause))
    except (BadInput, Complaint) as error:
        text = explain(str(error), sources) if isinstance(error, Complaint) else str(error)
        raise BadInput(hidden(text, _known(sources, environ))) from None
    return _noting_overrides(
        replace(launch, files=sources.paths(), drafts=dict(drafts)), sources.files
    )


def read_printed(file: Path, model: Mapping[str, Any]) -> Resolved:
    """Takes a project that Compose has resolved. `file` holds what its `config` printed."""
    sources = Sources([file])
    gather(sources, {})
    return Resolved(model, sources, Variables(sources, {}))


def usual_folder(start: Path, environ: Mapping[str, str]) -> Path:
    """Finds the folder whose files a bare `docker compose` reads: the nearest that has some."""
    start = Path(os.path.abspath(start))
    having = (each for each in (start, *start.parents) if _files(each, environ) != [each])
    if found := next(having, None):
        return found
    raise BadInput(f"there is no {_USUAL_NAMES[0]} in {start} or above it; name one with -f")


def _known(sources: Sources, environ: Mapping[str, str]) -> dict[str, str]:
    return {**sources.service_values, **sources.dotenv, **environ}


def _mirrored(sources: Sources) -> AbstractContextManager[Mirror]:
    documents = [each.path for each in sources.documents]
    others = [*sources.env_files, *sources.label_files]
    refuse_unseen(sources.drafts, others, "it is no compose file")
    refuse_unseen(sources.drafts, sources.fixed, "another file names it by an absolute path")
    folders = {each.scope.folder for service in sources.services.values() for each in service}
    return mirrored(sources.drafts, [*documents, *others], {sources.folder, *folders})


def _resolve(
    options: list[str],
    started: list[str],
    running: list[str],
    environ: Mapping[str, str],
    mirror: Mirror,
) -> tuple[dict[str, Any], str]:
    """The project, and Compose's complaint if it reads only the services that we start."""
    try:
        return config(
            options, list(dict.fromkeys([*started, *running])), environ, mirror=mirror
        ), ""
    except Complaint as complaint:
        return config(options, started, environ, mirror=mirror), str(complaint)


def _files(path: Path, environ: Mapping[str, str]) -> list[Path]:
    """A folder stands for the files that a bare `docker compose` reads in it."""
    path = Path(os.path.abspath(path))
    if not os.path.isdir(path):
        return [path]
    settings = {**dict(read_env_file(path / ".env")), **environ}
    if named := settings.get("COMPOSE_FILE"):
        separator = settings.get("COMPOSE_PATH_SEPARATOR") or os.pathsep
        return [Path(os.path.normpath(path / name)) for name in named.split(separator)]
    usual, overrides = (
        [path / name for name in names if os.path.isfile(path / name)][:1]
        for names in (_USUAL_NAMES, _OVERRIDES)
    )
    return usual + overrides if usual else [path]


def as_in_a_shell(environ: Mapping[str, str]) -> dict[str, str]:
    """Gives an environment with a true $PWD, which a program that starts us may not keep."""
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


def _running(name: str, sources: Sources, environ: Mapping[str, str]) -> list[str]:
    """Those with no profile, or with one that is turned on or that the measured service has."""

    def profiles(service: str) -> set[str]:
        listings = (listed(each.body.get("profiles")) for each in sources.services[service])
        return {str(profile) for listing in listings for profile in listing}

    asked = {**sources.dotenv, **environ}.get("COMPOSE_PROFILES", "")
    on = {*map(str.strip, asked.split(",")), *profiles(name)}
    return [
        each for each in sources.services if "*" in on or on & profiles(each) or not profiles(each)
    ]


def _naming(default: str | None, sources: Sources, environ: Mapping[str, str]) -> list[str]:
    if "COMPOSE_PROJECT_NAME" in {*environ, *sources.dotenv} or any(
        "name" in document.data for document in sources.documents if document.path in sources.files
    ):
        return []
    # Compose takes the folder's name, and refuses one that has no Latin letter or digit.
    name = re.sub(r"[^a-z0-9_-]", "", (default or sources.folder.name).lower())
    return [f"--project-name={name.lstrip('_-') or 'project'}"]


def _noting_overrides(launch: Launch, files: Sequence[Path]) -> Launch:
    for suffix in (".yaml", ".yml"):
        override = files[0].with_name(f"{files[0].stem}.override{suffix}")
        if override not in files and override.is_file():
            sentence = f"{override.name} is not read: name it with another --compose"
            launch = with_difference(launch, sentence)
    return launch
