"""Finds and reads a devcontainer.json, and finds the project that it belongs to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, NO_DRAFTS, Drafts, read_text
from conformance.launch.devcontainer.settings import KNOWN, Settings, place, typed
from conformance.launch.jsonc import parse_jsonc

MAX_BYTES = MEGABYTE // 4

_USUAL_PLACES = (".devcontainer/devcontainer.json", ".devcontainer.json", "devcontainer.json")


@dataclass(frozen=True)
class Document:
    """One devcontainer.json: its text, and the settings that were read from it."""

    path: Path
    text: str = field(repr=False)
    settings: Settings = field(repr=False)
    unknown_keys: tuple[str, ...]
    #: They stand for the files that it names, too.
    drafts: Drafts = field(repr=False)

    @property
    def project(self) -> Path:
        """The folder that an editor opens."""
        holders = [folder for folder in self.path.parents[:2] if folder.name == ".devcontainer"]
        return (holders[0] if holders else self.path).parent

    def beside(self, name: str) -> Path:
        """Resolves a path that the file names, from the file's own folder."""
        return Path(os.path.normpath(self.path.parent / name))

    @contextmanager
    def reading(self, key: str) -> Iterator[None]:
        """Puts the file, the line and this key before any BadInput that is raised within."""
        try:
            yield
        except BadInput as error:
            cause = str(error).removeprefix(f"{self.path}: ")
            raise BadInput(f"{place(str(self.path), self.text, key)}: {key}: {cause}") from None


def read_document(path: Path, drafts: Drafts = NO_DRAFTS) -> Document:
    """Reads a devcontainer.json, given the file or its project's folder."""
    path = _find(Path(os.path.abspath(path)))
    text, value = read_jsonc(path, drafts)
    settings = typed(value, Settings, str(path), text)
    return Document(path, text, settings, tuple(key for key in value if key not in KNOWN), drafts)


def read_jsonc(path: Path, drafts: Drafts) -> tuple[str, Any]:
    """Reads a file of JSON with comments, and gives its text and its value."""
    if os.path.exists(path) and not path.is_file():
        raise BadInput(f"{path}: cannot be read: not a regular file")
    text = read_text(path, MAX_BYTES, drafts)
    return text, parse_jsonc(text, str(path))


def _find(path: Path) -> Path:
    if not os.path.isdir(path):
        return path
    usual = [path / name for name in _USUAL_PLACES if os.path.isfile(path / name)]
    found = usual[:1] or sorted(path.glob(".devcontainer/*/devcontainer.json"))
    if not found:
        raise BadInput(f"{path}: it has no .devcontainer/devcontainer.json")
    if len(found) > 1:
        names = ", ".join(str(each.relative_to(path)) for each in found)
        raise BadInput(f"{path}: name one of its devcontainers: {names}")
    return found[0]
