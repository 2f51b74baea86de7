"""Visits every file of a project before Compose does, and refuses what it must not be given."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput, Blocked
from conformance.base.textfile import Drafts
from conformance.launch.compose.document import Document, Size, listed, mapping, read_documents
from conformance.launch.compose.env_files import Expansion, read_env_file
from conformance.launch.compose.program import Complaint, config

MAX_FILES = 200

_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:|github\.com/")


@dataclass(frozen=True)
class Scope:
    """What a file's paths and variables are resolved from."""

    #: What relative paths start from.
    folder: Path
    #: A later one wins.
    env_files: tuple[Path, ...]

    def filled_in(self, text: str, environ: Mapping[str, str]) -> str:
        """Has Compose fill in a text's variables, in a project of nothing else. May complain."""
        options = ["--project-name=path", f"--project-directory={self.folder}", "--file=-"]
        options += [f"--env-file={path}" for path in self.env_files if path.is_file()]
        project = json.dumps({"services": {"path": {"image": "path", "labels": {"path": text}}}})
        return str(config(options, (), environ, project)["services"]["path"]["labels"]["path"])


@dataclass(frozen=True)
class Definition:
    """One of the places whose keys make up a service."""

    document: Document
    name: str
    scope: Scope
    #: It is reached by `extends`.
    is_base: bool = False

    @property
    def body(self) -> dict[str, Any]:
        return mapping(mapping(self.document.data.get("services")).get(self.name))

    def place(self, *keys: str) -> str:
        """Names the file and the line of a key in this definition."""
        return self.document.place(("services", self.name, *keys))


@dataclass
class Sources:
    """What a project's compose files and env files say, before Compose resolves them."""

    files: Sequence[Path]
    #: What --project-directory names.
    named_folder: Path | None = None
    drafts: Drafts = field(default_factory=dict, repr=False)
    documents: list[Document] = field(default_factory=list)
    #: Each service's definitions, where a later one overrides an earlier one.
    services: dict[str, list[Definition]] = field(default_factory=dict)
    #: What `.env` files give for filling in variables.
    dotenv: dict[str, str] = field(default_factory=dict, repr=False)
    #: What services' own env files give.
    service_values: dict[str, str] = field(default_factory=dict, repr=False)
    #: The env files that are there, and those that a service names.
    env_files: list[Path] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)
    #: The paths that files name absolutely, or from a folder that is named so.
    fixed: set[Path] = field(default_factory=set)

    @property
    def folder(self) -> Path:
        """What relative paths start from."""
        return self.named_folder or self.files[0].parent

    def paths(self) -> tuple[str, ...]:
        """Lists every file that was read, and every env file that would be if it were there."""
        return tuple(map(str, [*(each.path for each in self.documents), *self.env_files]))

    def place(self, service: str, *keys: str) -> str:
        """Names the file and line of a service's key, or of the nearest thing that holds it."""
        for end in range(len(keys), -1, -1):
            for definition in reversed(self.services.get(service, [])):
                if ("services", definition.name, *keys[:end]) in definition.document.lines:
                    return definition.place(*keys[:end])
        return str(self.files[0])


def gather(sources: Sources, environ: Mapping[str, str]) -> None:
    """Reads every file of the project into `sources`, which keeps them even where this raises."""
    env_files = named_env_files(environ) or (sources.folder / ".env",)
    walk = _Walk(sources, environ)
    walk.project(sources.files, Scope(sources.folder, env_files), ())
    walk.check_expansion()


def named_env_files(environ: Mapping[str, str]) -> tuple[Path, ...]:
    """Gives the files that take the place of `.env`."""
    names = environ.get("COMPOSE_ENV_FILES", "").split(",")
    return tuple(Path(name).absolute() for name in names if name)


class _Walk:
    def __init__(self, sources: Sources, environ: Mapping[str, str]) -> None:
        self.sources = sources
        self._environ = environ
        self._size = Size()
        self._expansion = Expansion(environ)
        self._visits = 0
        self._read: dict[Path, list[Document]] = {}
        self._env_files: dict[Path, dict[str, str]] = {}

    def project(self, files: Sequence[Path], scope: Scope, above: tuple[Path, ...]) -> None:
        for path in reversed(scope.env_files):
            self.sources.dotenv = self._env_file(path) | self.sources.dotenv
            self.sources.env_files += [path] * os.path.isfile(path)
        for path in files:
            self._count_visit(str(path))
            for document in self._documents(path):
                self._size.add(document.size)
                self._size.check(str(path))
                for index, entry in enumerate(listed(document.data.get("include"))):
                    place = document.place(("include", str(index)))
                    self._include(entry, place, scope, (*above, path))
                for name in document.services:
                    lineage = [*self._lineage(Definition(document, name, scope), scope)]
                    self.sources.services.setdefault(name, []).extend(reversed(lineage))

    def check_expansion(self) -> None:
        for document in self.sources.documents:
            for _, text in document.scalars():
                self._expansion.count(text, document.path)

    def _include(self, entry: Any, place: str, scope: Scope, above: tuple[Path, ...]) -> None:
        fields = entry if isinstance(entry, dict) else {"path": entry}
        files, folders, env_files = (
            self._paths(fields.get(key), place, scope)
            for key in ("path", "project_directory", "env_file")
        )
        for path in files:
            if path in above:
                raise BadInput(f"{place}: {path} includes itself")
            _require(path, place)
        if files:
            folder = folders[0] if folders else files[0].parent
            read = (*(env_files or [folder / ".env"]), *scope.env_files)
            inner = Scope(folder, read) if folders else self._beside(files[0], read)
            self.project(files, inner, above)

    def _beside(self, file: Path, env_files: tuple[Path, ...]) -> Scope:
        if file in self.sources.fixed:
            self.sources.fixed.add(file.parent)
        return Scope(file.parent, env_files)

    def _lineage(self, definition: Definition | None, scope: Scope) -> Iterator[Definition]:
        """The definition, and then each one that it extends."""
        seen = set()
        while definition and (key := (definition.document.path, definition.name)) not in seen:
            seen.add(key)
            yield definition
            for entry in listed(definition.body.get("env_file")):
                written = entry.get("path") if isinstance(entry, dict) else entry
                for path in self._paths(written, definition.place("env_file"), scope):
                    self.sources.service_values |= self._env_file(path)
                    self.sources.env_files.append(path)
            labels = definition.body.get("label_file")
            self.sources.label_files += self._paths(labels, definition.place("label_file"), scope)
            definition, scope = self._extended(definition, scope)

    def _extended(self, definition: Definition, scope: Scope) -> tuple[Definition | None, Scope]:
        extends, place = definition.body.get("extends"), definition.place("extends")
        fields = extends if isinstance(extends, dict) else {"service": extends}
        if not isinstance(name := fields.get("service"), str):
            return None, scope
        document = definition.document
        for path in self._paths(fields.get("file"), place, scope):
            _require(path, place)
            if path not in self._read:
                self._count_visit(place)
            document, scope = self._documents(path)[-1], self._beside(path, scope.env_files)
        base = Definition(document, self._filled_in(name, place, scope), scope, is_base=True)
        self._size.add(_size_of(base.body))
        self._size.check(place)
        return base, scope

    def _documents(self, path: Path) -> list[Document]:
        if path not in self._read:
            self._read[path] = read_documents(path, self.sources.drafts)
            self.sources.documents += self._read[path]
        return self._read[path]

    def _env_file(self, path: Path) -> dict[str, str]:
        if path not in self._env_files:
            values = read_env_file(path)
            self._expansion.define(values, path)
            self._env_files[path] = dict(values)
        return self._env_files[path]

    def _count_visit(self, place: str) -> None:
        self._visits += 1
        if self._visits > MAX_FILES:
            raise BadInput(f"{place}: the project reads more than the limit of {MAX_FILES} files")

    def _paths(self, written: Any, place: str, scope: Scope) -> list[Path]:
        texts = [self._filled_in(t, place, scope) for t in listed(written) if isinstance(t, str)]
        if any(_REMOTE.match(text) for text in texts):
            raise Blocked(
                f"{place}: it names a remote file, and nothing is ever fetched",
                "download that file, and name your copy",
            )
        paths = [(text, Path(os.path.normpath(scope.folder / text))) for text in texts if text]
        is_fixed = scope.folder in self.sources.fixed
        self.sources.fixed |= {path for text, path in paths if is_fixed or os.path.isabs(text)}
        return [path for _, path in paths]

    def _filled_in(self, text: str, place: str, scope: Scope) -> str:
        if "$" not in text:
            return text
        self._count_visit(place)
        self._expansion.count(text, self.sources.files[0])
        try:
            return scope.filled_in(text, self._environ)
        except Complaint as complaint:
            raise Complaint(str(complaint).replace("services.path.labels.path", place)) from None


def _require(path: Path, place: str) -> None:
    if not os.path.exists(path):
        raise BadInput(f"{place}: {path} is not there")


def _size_of(value: Any) -> Size:
    size = Size(1, len(value) if isinstance(value, str) else 0)
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for item in items:
        size.add(_size_of(item))
    return size
