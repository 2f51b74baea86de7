"""Finds and respells flags in a list of written words, such as runArgs or PodmanArgs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.launch.flag_effects import with_flags
from conformance.launch.flag_words import split_flags
from conformance.launch.flags import KNOWN
from conformance.model.edits import Edit, Setting, Value
from conformance.model.launch import Flag, Form, Launch, Mount, Port
from conformance.patching.items import FLAGS, flag_of, held, is_old
from conformance.patching.spelling import Paths, changed_mount, changed_port, ends_of, parts_of

_COMMA_LISTS = ("--cap-add", "--cap-drop", "--publish", "--ulimit")


@dataclass(frozen=True)
class Span:
    """One flag among the words, with its value as it is written."""

    flag: Flag
    start: int
    count: int

    def last_word(self, words: Sequence[str], value: str | None) -> str:
        """Gives its last word with another value."""
        word = words[self.start + self.count - 1]
        return word.removesuffix(self.flag.value or "") + (value or "")


def spans(words: Sequence[str]) -> Iterator[Span]:
    """Gives the flags in the words. Of a cluster such as -itp, only the last is given."""
    at = 0
    while at < len(words):
        try:
            flags, count = split_flags(words[at : at + 1])[0], 1
        except BadInput:
            flags, count = split_flags(words[at : at + 2])[0], 2
        if flags and flags[-1].name in KNOWN:
            yield Span(flags[-1], at, count)
        at += count


@dataclass(frozen=True)
class Flags:
    """Reads and respells the flags of one file."""

    #: Fills in the file's variables in a flag's value.
    filled: Callable[[Flag], str]
    folder: Path
    paths: Paths

    def values(self, flag: Flag, setting: Setting) -> list[Value]:
        """Gives what a written flag adds to a setting."""
        if setting is not Setting.FLAGS and flag.name not in FLAGS.get(setting, ()):
            return []
        real = replace(flag, value=flag.value and self.filled(flag))
        if setting is Setting.FLAGS:
            return [real]
        if setting is Setting.NETWORK:
            return [real.value or ""]
        try:
            return held(with_flags(Launch("", Form.RUN_LINE, self.folder), [real], {}), setting)
        except BadInput:
            return []

    def gives_old(self, flag: Flag, edit: Edit) -> bool:
        """Whether a written flag gives the item that an edit removes or replaces."""
        return any(is_old(edit, value) for value in self.values(flag, edit.setting))

    def learn(self, flag: Flag, launch: Launch) -> None:
        """Notes how a flag spells its paths, if it gives one of the launch's mounts."""
        targets = [m.target for m in self.values(flag, Setting.MOUNTS) if isinstance(m, Mount)]
        for mount in launch.mounts:
            if mount.target in targets:
                self.paths.learn(mount, *ends_of(flag))

    def changed(self, flag: Flag, edit: Edit) -> tuple[Flag | None, bool]:
        """Gives what is left of a flag that gives the old item, and whether it gives the new."""
        pieces = parts_of(flag.value or "", ",") if flag.name in _COMMA_LISTS else []
        if pieces[1:] and not (flag.name == "--publish" and "=" in pieces[0]):
            rest = [p for p in pieces if not self.gives_old(replace(flag, value=p), edit)]
            return replace(flag, value=",".join(rest)) if rest else None, False
        old, new = edit.old, edit.new
        if new is None:
            return None, False
        if isinstance(old, Mount) and isinstance(new, Mount):
            changed = changed_mount(flag, old, new, self.paths)
        elif isinstance(old, Port) and isinstance(new, Port):
            changed = replace(flag, value=changed_port(flag.value or "", old, new))
        else:
            changed = self.new(edit.setting, new)
            is_alike = changed.name == flag.name and None not in (changed.value, flag.value)
            changed = changed if is_alike else None
        return changed, changed is not None

    def new(self, setting: Setting, value: Value) -> Flag:
        """Spells a value that is no mount."""
        flag = flag_of(setting, value)
        return replace(flag, value=flag.value and self.paths.escaped(flag.value))
