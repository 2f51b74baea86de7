"""Applies edits one at a time, and keeps each only if the files then read as it asks."""

import csv
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from conformance.base.errors import BadInput, Blocked
from conformance.base.textfile import Drafts, read_exactly
from conformance.launch.compose.program import Complaint
from conformance.launch.secrecy import hidden
from conformance.model.edits import Edit, Patched, Setting, Value
from conformance.model.launch import MEASURED, Form, Launch, Mount, Port
from conformance.patching.compose import ComposeWriter
from conformance.patching.devcontainer import DevcontainerWriter
from conformance.patching.items import held, identity, is_new, is_old, meaning
from conformance.patching.quadlet import QuadletWriter
from conformance.patching.writer import Refusal, Writer

_WRITERS = {
    Form.COMPOSE: ComposeWriter,
    Form.DEVCONTAINER: DevcontainerWriter,
    Form.QUADLET: QuadletWriter,
}
_NO_FILE = "the launch is not read from a file that can be edited"
#: A file's value takes the place of one that an image's label gives.
_OUTRANK_A_LABEL = (Setting.USER, Setting.EXEC_USER)


def patch(launch: Launch, edits: Sequence[Edit], environ: Mapping[str, str]) -> Patched:
    """Writes edits on top of a launch's drafts. Each is written whole, or refused with a reason."""
    if launch.form not in _WRITERS:
        return Patched(dict(launch.drafts), tuple((edit, _NO_FILE) for edit in edits))
    patcher = _Patcher(launch, environ, edits)
    refused = [(edit, reason) for edit in edits if (reason := patcher.refusal(edit))]
    # A later edit can bring about an earlier one, as by removing a feature.
    refused = [(edit, reason) for edit, reason in refused if not patcher.came_about(edit)]
    drafts = {path: text for path, text in patcher.drafts.items() if text != read_exactly(path)}
    return Patched(drafts, tuple((edit, hidden(reason, environ)) for edit, reason in refused))


class _Patcher:
    def __init__(self, launch: Launch, environ: Mapping[str, str], edits: Sequence[Edit]) -> None:
        self.drafts: Drafts = launch.drafts
        self._launch, self._environ, self._edits = launch, environ, edits
        self._readings: dict[object, Launch] = {}
        self._tried: set[Edit] = set()

    @functools.cached_property
    def _writer(self) -> Writer:
        writer: Writer = _WRITERS[self._launch.form](self._launch, self._environ)
        return writer

    def refusal(self, edit: Edit) -> str | None:
        """Writes an edit into `drafts`, or says why it cannot."""
        try:
            self._apply(edit)
        except (Refusal, BadInput, Blocked) as error:
            return str(error)
        except Complaint:
            return "Compose cannot fill in the variables of that setting"
        except (ValueError, LookupError, OSError, csv.Error):
            return "it is written in a way that cannot be edited"
        return None

    def came_about(self, edit: Edit) -> bool:
        """Whether the drafts hold an edit that could have been written."""
        try:
            return edit in self._tried and _is_done(edit, self._read(edit, self.drafts))
        except (BadInput, Blocked):
            return False

    def _apply(self, asked: Edit) -> None:
        before = self._read(asked, self.drafts)
        if _current(asked, before) is None and asked.old is not None:
            was_there = _current(asked, self._read(asked, self._launch.drafts)) is not None
            if not (was_there or (asked.new is not None and asked.setting in _OUTRANK_A_LABEL)):
                raise Refusal(self._writer.elsewhere(asked))
        self._tried.add(asked)
        edit = replace(asked, old=_current(asked, before))
        if _is_done(edit, before) or self._is_replaced(asked, edit.old):
            return
        reasons = []
        try:
            for attempt in self._writer.attempts(edit, before):
                try:
                    after = self._read(edit, attempt.drafts)
                except BadInput as error:
                    reasons.append(f"with it, the file would be refused: {error}")
                    continue
                if not (flaw := next(self._flaws(edit, before, after, attempt.removes_more), "")):
                    self.drafts = attempt.drafts
                    return
                reasons.append(flaw)
        except Refusal as refusal:
            reasons.append(str(refusal))
        raise Refusal(next(iter(reasons), "no place was found for it in the launch's files"))

    def _is_replaced(self, edit: Edit, now: Value | None) -> bool:
        """Whether an item to be removed has given way to one of its name, by another edit."""
        if edit.new is not None or edit.old is None or now is None:
            return False
        return meaning(edit.setting, now) != meaning(edit.setting, edit.old) and any(
            (each.setting, each.service) == (edit.setting, edit.service) and is_new(each, now)
            for each in self._edits
        )

    def _read(self, edit: Edit, drafts: Drafts) -> Launch:
        service = self._service(edit)
        if (key := (service, *drafts.items())) not in self._readings:
            self._readings[key] = self._writer.read(service, drafts)
        return self._readings[key]

    def _service(self, edit: Edit) -> str:
        return MEASURED if edit.service == self._launch.service else edit.service

    def _flaws(
        self, edit: Edit, before: Launch, after: Launch, removes_more: bool
    ) -> Iterator[str]:
        """One written item can serve several edits, as a range of ports does."""
        if not _is_done(edit, after):
            yield "written into the file, it would have no effect: something else there decides it"
        done = [
            replace(each, old=_current(each, before))
            for each in self._edits
            if self._service(each) == self._service(edit) and _is_done(each, after)
        ]
        for setting, value, is_gone in _changes(before, after):
            explains = is_old if is_gone else is_new
            follows = edit.setting is Setting.PUBLISH_ALL and setting is Setting.PORTS
            if not (is_gone and (removes_more or follows)) and not any(
                each.setting is setting and explains(each, value) for each in (edit, *done)
            ):
                yield f"writing it would also change other {setting.replace('_', ' ')}"
        if _work(before, removes_more) != _work(after, removes_more):
            yield "writing it would also change what the container runs"
        others = {each.service: each for each in before.others}
        for other in after.others:
            if any(_changes(others.get(other.service, other), other)):
                yield f"writing it would also change the service {other.service}"
        if lost := [part for part in after.unreproducible if part not in before.unreproducible]:
            yield f"with it, the launch could not be measured: {lost[0].reason}"


def _current(edit: Edit, launch: Launch) -> Value | None:
    """The item that an edit would remove or replace, as the files give it now."""
    named = edit.new if edit.old is None else edit.old
    if named is None:
        return None
    values, setting = held(launch, edit.setting), edit.setting
    found = [each for each in values if identity(setting, each) == identity(setting, named)]
    if isinstance(old := edit.old, Mount):
        found = [each for each in found if isinstance(each, Mount) and each.source == old.source]
    if isinstance(old, Port) and not found and edit.new not in values:
        ports = (each for each in values if isinstance(each, Port))
        same = [
            p for p in ports if (p.container_port, p.protocol) == (old.container_port, old.protocol)
        ]
        found = [each for each in same if each.host_ip == old.host_ip]
    return next(iter(found), None)


def _is_done(edit: Edit, launch: Launch) -> bool:
    values = held(launch, edit.setting)
    if any(is_old(edit, each) and not is_new(edit, each) for each in values):
        return False
    return edit.new is None or any(is_new(edit, each) for each in values)


def _work(launch: Launch, without_hooks: bool) -> object:
    hooks = () if without_hooks else (*launch.first_hooks, *launch.hooks)
    return launch.image, launch.build, launch.entrypoint, launch.command, [h.command for h in hooks]


def _changes(before: Launch, after: Launch) -> Iterator[tuple[Setting, Value, bool]]:
    """Each value that only one of them has, and whether that is the first."""
    for setting in Setting:
        old, new = ({meaning(setting, v): v for v in held(e, setting)} for e in (before, after))
        yield from ((setting, value, True) for key, value in old.items() if key not in new)
        yield from ((setting, value, False) for key, value in new.items() if key not in old)
