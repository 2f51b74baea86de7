"""Writes edits into a Quadlet unit and its own drop-ins."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.base.quoting import for_systemd
from conformance.base.textfile import Drafts, read_exactly
from conformance.launch.quadlet.reader import read_filler, read_quadlet
from conformance.launch.quadlet.unit import split_words
from conformance.model.edits import Edit, Setting, Value
from conformance.model.launch import Flag, Launch, Mount
from conformance.patching.items import without_value
from conformance.patching.spelling import Paths, new_mount
from conformance.patching.unit_text import Assignment, UnitText, quoted
from conformance.patching.words import Flags, spans
from conformance.patching.writer import Attempt, Refusal, with_draft

_ARGUMENTS = "PodmanArgs"
#: The flag that each key gives, where {} is the key's value.
_VALUED = {
    "AddCapability": Flag("--cap-add", "{}"),
    "AddDevice": Flag("--device", "{}"),
    "AppArmor": Flag("--security-opt", "apparmor={}"),
    "CgroupsMode": Flag("--cgroups", "{}"),
    "DropCapability": Flag("--cap-drop", "{}"),
    "Environment": Flag("--env", "{}"),
    "Memory": Flag("--memory", "{}"),
    "Mount": Flag("--mount", "{}"),
    "Network": Flag("--network", "{}"),
    "PidsLimit": Flag("--pids-limit", "{}"),
    "PublishPort": Flag("--publish", "{}"),
    "SeccompProfile": Flag("--security-opt", "seccomp={}"),
    "SecurityLabelType": Flag("--security-opt", "label=type:{}"),
    "ShmSize": Flag("--shm-size", "{}"),
    "Sysctl": Flag("--sysctl", "{}"),
    "Tmpfs": Flag("--tmpfs", "{}"),
    "Ulimit": Flag("--ulimit", "{}"),
    "Unmask": Flag("--security-opt", "unmask={}"),
    "User": Flag("--user", "{}"),
    "UserNS": Flag("--userns", "{}"),
    "Volume": Flag("--volume", "{}"),
}
_SWITCHES = {
    "NoNewPrivileges": Flag("--security-opt", "no-new-privileges"),
    "ReadOnly": Flag("--read-only"),
    "SecurityLabelDisable": Flag("--security-opt", "label=disable"),
    "SecurityLabelNested": Flag("--security-opt", "label=nested"),
}
#: These hold several values, which are quoted as words are.
_WORD_LISTS = (
    "AddCapability",
    "AddDevice",
    "DropCapability",
    "Environment",
    "Mount",
    "Sysctl",
    "Unmask",
)
#: Only Podman 5 knows these, and an older one refuses the whole unit for a key that it does not.
_RECENT = ("AppArmor", "CgroupsMode", "Memory")


class QuadletWriter:
    """The writer for a launch that was read from a Quadlet unit."""

    def __init__(self, launch: Launch, environ: Mapping[str, str]) -> None:
        self._launch, self._environ = launch, environ

    def read(self, service: str, drafts: Drafts) -> Launch:
        """Reads a container's unit."""
        units = {each.service: each.origin for each in self._launch.others}
        if service and service not in units:
            raise Refusal(f"the launch has no container {service}")
        path = Path(units.get(service, self._launch.origin))
        return read_quadlet(path, self._environ, drafts=drafts)

    def attempts(self, edit: Edit, before: Launch) -> Iterator[Attempt]:
        """Gives the edit with Quadlet's own key for what is new, and then with PodmanArgs=."""
        unit, files = Path(before.origin), [Path(each) for each in before.files]
        for other in files:
            is_linked = other != unit and os.path.realpath(other) == os.path.realpath(unit)
            if is_linked and other.suffix == unit.suffix and not other.stem.endswith("@"):
                raise Refusal(f"{other.name} is the same file, and would change too")
        if edit.setting is Setting.EXEC_USER:
            raise Refusal("a unit has no key for it")
        own = [unit, *sorted(each for each in files if each.parent.name == f"{unit.name}.d")]
        fill = read_filler(unit, self._environ, before.drafts)
        home = os.path.normpath(self._environ.get("HOME") or "/")
        sources = {home: "%h"} if fill("%h") == home else {}
        paths = Paths(for_systemd, sources | {str(unit.parent): "."})
        flags = Flags(lambda flag: fill(flag.value or ""), unit.parent, paths)
        for with_keys in (True, False):
            texts = {path: UnitText(read_exactly(path, drafts=before.drafts)) for path in own}
            for text in texts.values():
                for flag in _every_flag(text):
                    flags.learn(flag, before)
            steps = without_value(edit)
            written = [_change(text, flags, step) for text in texts.values() for step in steps]
            if edit.new is not None and not any(written):
                _add(texts[unit], flags, edit.setting, edit.new, with_keys)
            drafts = before.drafts
            for path, text in texts.items():
                drafts = with_draft(drafts, path, str(text))
            yield Attempt(drafts)

    def elsewhere(self, edit: Edit) -> str:
        """Says where something comes from that the launch has, and its files do not."""
        return "it is not in the unit or its drop-ins"


def _every_flag(text: UnitText) -> Iterator[Flag]:
    for assignment in text.assignments():
        if assignment.key == _ARGUMENTS:
            yield from (span.flag for span in spans(split_words(assignment.value)))
        else:
            yield from _flags_of(assignment)


def _flags_of(assignment: Assignment) -> list[Flag]:
    key, value = assignment.key, assignment.value
    if key in _SWITCHES:
        return [_SWITCHES[key]]
    if key not in _VALUED or not value:
        return []
    values = split_words(value) if key in _WORD_LISTS else [value.strip('"')]
    # A dash before a device says that it may be missing.
    values = [each.removeprefix("-") if key == "AddDevice" else each for each in values]
    return [replace(_VALUED[key], value=_prefix(key) + each) for each in values]


def _change(text: UnitText, flags: Flags, edit: Edit) -> bool:
    """Removes or respells all that gives the old item. True if the text now gives the new one."""
    is_written = False
    for index in reversed(range(len(text.assignments()))):
        assignment = text.assignments()[index]
        key, changes = assignment.key, dict[int, str | None]()
        if key == _ARGUMENTS:
            words = split_words(assignment.value)
            for span in (each for each in spans(words) if flags.gives_old(each.flag, edit)):
                left, gives_new = flags.changed(span.flag, edit)
                is_written |= gives_new
                places = range(span.start, span.start + span.count)
                changes |= (
                    {places[-1]: span.last_word(words, left.value)}
                    if left
                    else dict.fromkeys(places)
                )
        for place, flag in enumerate(_flags_of(assignment)):
            if flags.gives_old(flag, edit):
                left, gives_new = flags.changed(flag, edit)
                if not (key in _VALUED and left and (left.value or "").startswith(_prefix(key))):
                    left, gives_new = None, False
                is_written |= gives_new
                changes[place] = (left.value or "").removeprefix(_prefix(key)) if left else None
        if key == "Group" and edit.setting is Setting.USER:
            changes[0] = None
        if changes and (key in _WORD_LISTS or key == _ARGUMENTS):
            text.change_words(assignment, changes)
        elif changes:
            text.change(assignment, changes[0])
    return is_written


def _add(text: UnitText, flags: Flags, setting: Setting, new: Value, with_keys: bool) -> None:
    flag = new_mount(new, flags.paths) if isinstance(new, Mount) else flags.new(setting, new)
    for key in (key for key, given in _SWITCHES.items() if given == flag and with_keys):
        if written := [each for each in text.assignments() if each.key == key]:
            text.change(written[-1], "true")
        else:
            text.add(key, "true")
        return
    for key, given in _VALUED.items() if with_keys else ():
        if (
            key not in _RECENT
            and given.name == flag.name
            and (flag.value or "").startswith(_prefix(key))
        ):
            value = (flag.value or "").removeprefix(_prefix(key))
            text.add(key, quoted(value) if key in _WORD_LISTS else value)
            return
    text.add(_ARGUMENTS, quoted(flag.name if flag.value is None else f"{flag.name}={flag.value}"))


def _prefix(key: str) -> str:
    return (_VALUED[key].value or "").removesuffix("{}")
