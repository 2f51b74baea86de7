"""Writes edits in a launch's own form, and reads them back: what is offered is measured."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.container.correction import is_one_line
from conformance.base.errors import BadInput
from conformance.base.quoting import joined
from conformance.fixing.search import Refused
from conformance.launch.arguments import arguments, command_line
from conformance.launch.run_line import read_run_line
from conformance.launch.secrecy import hidden_words
from conformance.model.edits import Edit, Setting, Value, with_edits
from conformance.model.engine import EngineFacts
from conformance.model.launch import Form, Launch, Mount, Variable
from conformance.patching import patch

FILES = (Form.COMPOSE, Form.DEVCONTAINER, Form.QUADLET)
_ONE_ENGINE = "the engines need that spelled differently; run this for the one that you use"


@dataclass(frozen=True)
class FileEditor:
    """Edits drafts of a launch's files. Nothing is written to disk."""

    read: Callable[[Mapping[Path, str]], Launch]
    engines: tuple[str, ...]

    def __call__(self, launch: Launch, measured: Launch, edits: Sequence[Edit]) -> Launch:
        foreign = [(edit, _ONE_ENGINE) for edit in edits if _suits_one_engine(edit)]
        if foreign and self.engines[1:]:
            raise Refused(foreign)
        patched = patch(replace(measured, drafts=launch.drafts), edits, os.environ)
        if patched.refused:
            raise Refused(patched.refused)
        try:
            return self.read(patched.drafts)
        except BadInput as error:
            raise Refused((e, f"the changed file is not valid: {error}") for e in edits) from None


def _suits_one_engine(edit: Edit) -> bool:
    """Under a rootful engine, nproc counts all of a user's processes on the machine."""
    if isinstance(edit.new, Mount):
        added = set(edit.new.options) - set(edit.old.options if isinstance(edit.old, Mount) else ())
        return any(option.startswith(("notmpcopyup", "U", "uid=")) for option in added)
    return edit.setting in (Setting.USERNS, Setting.ULIMITS) and edit.new is not None


def edit_in_place(launch: Launch, _: Launch, edits: Sequence[Edit]) -> Launch:
    """Edits a launch that is no file of the user's, as a launcher's is not."""
    return with_edits(launch, edits)


def edit_line(launch: Launch, _: Launch, edits: Sequence[Edit]) -> Launch:
    """Edits a run line. It is read back from its spelling, where one line can say all of it."""
    edited = with_edits(launch, edits)
    if not is_one_line(edited):
        return edited
    line = command_line(edited, EngineFacts(edited.engine or "docker"))
    # A secret is spelled by its name alone, and is only a canary to what is measured.
    given = {each.name: each.value for each in edited.environment if each.value is not None}
    return read_run_line([line], edited.project, {**os.environ, **given})


def flag_of(setting: Setting, value: Value, engine: EngineFacts) -> str:
    """Spells one value of a setting as the engine's flag, with no secret."""
    if isinstance(value, Variable):
        return joined(["-e", f"HOME={value.value}" if value.name == "HOME" else value.name])
    blank = Launch("IMAGE", Form.RUN_LINE, Path())
    name = Setting.USER if setting is Setting.EXEC_USER else setting
    words = arguments(with_edits(blank, [Edit(name, None, value)]), engine)[:-1]
    return joined(hidden_words(tuple(words))) + " (of `exec`)" * (name is not setting)
