"""Reads a Compose project, and tries each of a service's files for an edit."""

import os
from collections.abc import Iterator, Mapping
from functools import cache

from conformance.base.textfile import Drafts
from conformance.launch.compose.project import as_in_a_shell
from conformance.launch.compose.sources import Scope
from conformance.model.edits import Edit
from conformance.model.launch import Launch
from conformance.patching.compose.editor import Editor
from conformance.patching.compose.project import Project, as_named, project_of
from conformance.patching.compose.service import Service
from conformance.patching.writer import Attempt, Refusal


class ComposeWriter:
    """The writer for a launch that was read from compose files."""

    def __init__(
        self, launch: Launch, environ: Mapping[str, str], project: Project | None = None
    ) -> None:
        self._launch = launch
        self._project = project or project_of(launch, environ)
        self._is_named = project is not None
        self._fill = cache(self._filled)

    def read(self, service: str, drafts: Drafts) -> Launch:
        """Reads a service from the files alone."""
        read = self._project.read(service or self._launch.service, drafts)
        if self._is_named:
            return read
        self._is_named, before = True, self._project
        self._project = as_named(before, read, self._launch)
        return read if self._project is before else self.read(service, drafts)

    def attempts(self, edit: Edit, before: Launch) -> Iterator[Attempt]:
        """Gives the edit as written with each of the service's own files for what is new."""
        sources = self._project.sources(before.drafts)
        home = os.path.normpath(self._project.environ.get("HOME") or "/")
        folders = (home, str(self._launch.project))
        refusals = []
        for index in range(len(Service(before.service, sources).homes)):
            service = Service(before.service, sources, index)
            try:
                Editor(service, before, self._fill, folders).write(edit)
                yield Attempt(service.drafts())
            except Refusal as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]

    def elsewhere(self, edit: Edit) -> str:
        """Says where something comes from that the launch has, and its files do not."""
        return "it is not in the compose files; look for it on the command line"

    def _filled(self, scope: Scope, text: str) -> str:
        return scope.filled_in(text, as_in_a_shell(self._project.environ)) if "$" in text else text
