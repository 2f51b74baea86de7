"""What the writers of compose files, devcontainers and Quadlet units have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from conformance.base.textfile import Drafts, drafted_as
from conformance.model.edits import Edit
from conformance.model.launch import Launch


class Refusal(Exception):
    """Why an edit cannot be written, in words for the user."""


@dataclass(frozen=True)
class Attempt:
    """One way to write an edit. It is kept only if it then reads as it should."""

    drafts: Drafts
    #: It removes a feature, and with it all that the feature brings.
    removes_more: bool = False


class Writer(Protocol):
    """One form of launch file. `service` is a name as in `Edit.service`."""

    def read(self, service: str, drafts: Drafts) -> Launch:
        """Reads a service from the files alone."""

    def attempts(self, edit: Edit, before: Launch) -> Iterator[Attempt]:
        """Gives ways to write an edit on top of `before.drafts`, best first, or raises Refusal."""

    def elsewhere(self, edit: Edit) -> str:
        """Says where something comes from that the launch has, and its files do not."""


def with_draft(drafts: Drafts, path: Path, text: str) -> Drafts:
    """Gives the drafts with a file's new text, under the path that it already has there."""
    return {**drafts, drafted_as(path, drafts) or path: text}


def line_end(text: str) -> str:
    """Gives the line end that most of a text's lines have."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
