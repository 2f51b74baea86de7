"""Works out, from a launch that Compose files gave, how to read those files again."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import Drafts
from conformance.launch.compose import read_compose
from conformance.launch.compose.document import read_documents
from conformance.launch.compose.project import as_in_a_shell
from conformance.launch.compose.sources import Sources, gather
from conformance.model.launch import Launch

_TOP_KEYS = ("services", "include", "volumes", "networks", "secrets", "configs", "name", "version")


@dataclass(frozen=True)
class Project:
    """What Compose is told: its -f files, the project's folder, and its variables."""

    files: tuple[Path, ...]
    folder: Path | None
    environ: Mapping[str, str] = field(repr=False)
    default_name: str | None = None

    def sources(self, drafts: Drafts) -> Sources:
        """Reads the files as they are written."""
        sources = Sources(self.files, self.folder, drafts)
        gather(sources, as_in_a_shell(self.environ))
        return sources

    def read(self, service: str, drafts: Drafts) -> Launch:
        """Reads a service."""
        return read_compose(
            self.files,
            service,
            self.environ,
            default_name=self.default_name,
            folder=self.folder,
            drafts=drafts,
        )


def project_of(launch: Launch, environ: Mapping[str, str]) -> Project:
    """Finds the -f files, --env-file and -p that a launch was read with.

    `launch.files` lists all in the order of reading, so one that no earlier one names was given."""
    first, *others = map(Path, launch.files)
    folder = None if launch.project == first.parent else launch.project
    project = Project((first,), folder, environ)
    documents = [path for path in others if _is_a_compose_file(path, launch.drafts)]
    # Compose's own env files come first among the env files, the last of them first.
    env_files = [path for path in others if path not in documents]
    for path in documents:
        if str(path) not in project.sources(launch.drafts).paths():
            project = replace(project, files=(*project.files, path))
    known = project.sources(launch.drafts).paths() if env_files else ()
    if named := [str(p) for p in env_files if str(p) not in known and os.path.isfile(p)]:
        project = _with(project, "COMPOSE_ENV_FILES", ",".join(reversed(named)))
    return project


def as_named(project: Project, read: Launch, given: Launch) -> Project:
    """Names the project so that its volumes and networks are named as in `given`, not `read`."""
    declared = {
        key
        for document in project.sources(given.drafts).documents
        for kind in ("volumes", "networks")
        for key in document.data.get(kind) or ()
    }
    for ours, theirs in _pairs(read, given):
        for key in sorted({*declared, "default"}, key=len, reverse=True):
            if ours != theirs and ours.endswith(f"_{key}") and theirs.endswith(f"_{key}"):
                return _with(project, "COMPOSE_PROJECT_NAME", theirs.removesuffix(f"_{key}"))
    return project


def _pairs(read: Launch, given: Launch) -> Iterator[tuple[str, str]]:
    others = {each.service: each for each in (given, *given.others)}
    for ours in (read, *read.others):
        theirs = others.get(ours.service, ours)
        yield from zip(*([n.name for n in e.networks] for e in (ours, theirs)), strict=False)
        names = {m.target: m.source for m in theirs.mounts if not m.source.startswith("/")}
        yield from ((m.source, names[m.target]) for m in ours.mounts if m.target in names)


def _with(project: Project, name: str, value: str) -> Project:
    return replace(project, environ={**project.environ, name: value})


def _is_a_compose_file(path: Path, drafts: Drafts) -> bool:
    try:
        keys = [key for each in read_documents(path, drafts) for key in each.data]
    except BadInput:
        return False
    return any(key in _TOP_KEYS or key.startswith("x-") for key in keys)
