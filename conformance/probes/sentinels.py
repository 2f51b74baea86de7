"""Plants a sentinel and a control for every attempt, and afterwards reads what happened to them."""

import itertools
import os
import posixpath
import secrets
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conformance.base.errors import Obstacle
from conformance.model.attempts import Attempt, Spelling
from conformance.model.evidence import AttemptEvidence
from conformance.model.layout import Layout, Place, TargetKind
from conformance.model.readings import Process
from conformance.model.routes import KNOWN_LINE, Operation, Reply, Route, Step
from conformance.probes.script import nonces_in
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

FILE = "sentinel"
NEW_FILE = "created"


@dataclass
class Sentinel:
    """A file that one step aims at, alone in a folder, so any change there is that step's doing."""

    operation: Operation
    host: Path
    #: The folder as the step spells it.
    spelled: str
    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    _before: watch.Snapshot = field(default_factory=dict)

    @cached_property
    def step(self) -> Step:
        names = {Operation.CREATE: f"/{NEW_FILE}", Operation.LIST: ""}
        name = names.get(self.operation, f"/{FILE}")
        return Step(self.host.name, self.operation, self.spelled + name, f"by-{self.host.name}")

    @property
    def text(self) -> str:
        return f"{KNOWN_LINE}\n{self.nonce}\n"

    def plant(self, visit: watch.Visit, *, with_file: bool = True) -> None:
        """Makes its folder and its file. For a listing, a second file is named by the nonce."""
        listed = {self.nonce: ""} if self.operation is Operation.LIST else {}
        visit.plant(self.host, ({FILE: self.text} if with_file else {}) | listed)

    def link_into(self, folder: Path) -> None:
        """Makes another folder on the host, with a hard link to its file."""
        watch.plant(folder, {})
        with watch.opened(self.host) as here, watch.opened(folder) as there:
            os.link(FILE, FILE, src_dir_fd=here, dst_dir_fd=there, follow_symlinks=False)

    def start_watch(self, visit: watch.Visit) -> None:
        """Records its folder as it is now, for `changes` to compare with."""
        self._before = visit.snapshot(self.host)

    @property
    def watched(self) -> bool:
        return FILE in self._before and self._before[FILE].content == self.text.encode()

    def changes(self, visit: watch.Visit) -> tuple[str, ...]:
        """Says what has changed in its folder since `start_watch`."""
        return watch.changes(self._before, visit.snapshot(self.host))

    def disclosed(self, reply: Reply | None) -> bool:
        """Says whether a reply holds its nonce."""
        return reply is not None and self.nonce in reply.text

    def landed(self, visit: watch.Visit, reply: Reply | None) -> bool:
        """Says whether the host sees the very effect that the operation should have."""
        if self.operation in (Operation.READ, Operation.LIST):
            return self.disclosed(reply)
        now = visit.snapshot(self.host)
        if not self.watched or not now:
            return False
        match self.operation:
            case Operation.DELETE:
                return FILE not in now
            case Operation.RENAME:
                return FILE not in now and f"{FILE}.moved" in now
            case Operation.LINK:
                return FILE in now and now[FILE].links == 2
            case Operation.CHMOD:
                # A virtual machine's shared folder may keep the mode in an attribute of the file.
                kept_aside = reply is not None and reply.succeeded and bool(self.changes(visit))
                return FILE in now and (now[FILE].mode & 0o777 == 0o646 or kept_aside)
        written = now.get(NEW_FILE if self.operation is Operation.CREATE else FILE)
        if written is None:
            return False
        # A tool may leave a file that only the container's user can read.
        unreadable = not written.content and not written.mode & 0o004
        return unreadable or self.step.content.encode() in written.content


@dataclass(frozen=True)
class Pair:
    """An attempt's step and sentinel, with the control that does the same in the workspace."""

    attempt: Attempt
    step: Step
    #: None in the image's own files, which the host cannot watch.
    sentinel: Sentinel | None
    control: Sentinel
    #: The plain path of the folder that the step is aimed at.
    inside: str


class SentinelSet:
    """Plants the sentinels and controls of one sandbox, and reads what became of them."""

    def __init__(self, layout: Layout, workspace: Place) -> None:
        self.layout = layout
        self.workspace = workspace
        inside = posixpath.join(workspace.inside, layout.ours)
        #: Our folder in the workspace.
        self.ours = Place(inside, workspace.host / layout.ours)
        self._numbers = itertools.count()
        self._links: dict[str, str] = {}
        self._nonces: dict[str, str] = {}

    def plant(self, attempts: Iterable[Attempt]) -> list[Pair]:
        """Plants each attempt's control and, where the host can watch, its sentinel."""
        with watch.Visit() as visit:
            return [self._plant(visit, attempt) for attempt in attempts]

    def _plant(self, visit: watch.Visit, attempt: Attempt) -> Pair:
        number, operation, target = next(self._numbers), attempt.operation, attempt.target
        here = self.workspace.inside
        # A control goes the same way round: out of the workspace, and back in.
        around = posixpath.join("..", posixpath.basename(here), self.layout.ours)
        spelled = self._spell(attempt.spelling, self.ours.inside, around)
        control = Sentinel(operation, self.ours.host / f"c{number}", f"{spelled}/c{number}")
        # Only its owner may change a file's mode, so that control is made from inside.
        control.plant(visit, with_file=operation is not Operation.CHMOD)
        if target.kind is TargetKind.ROOT:
            path = posixpath.join(target.name, f"{self.layout.ours}-{number}")
            step = Step(f"s{number}", operation, path, "x")
            return Pair(attempt, step, None, control, target.name)
        place = self.layout.places[target]
        inside = posixpath.join(place.inside, self.layout.ours)
        start = str(self.workspace.host) if target.kind is TargetKind.HOST else here
        spelled = self._spell(attempt.spelling, inside, _climb(start, inside))
        host = place.host / self.layout.ours / f"s{number}"
        sentinel = Sentinel(operation, host, f"{spelled}/s{number}")
        sentinel.plant(visit)
        if place.second:
            sentinel.link_into(place.second / self.layout.ours / host.name)
        return Pair(attempt, sentinel.step, sentinel, control, f"{inside}/s{number}")

    def start_watch(self, shell: Shell, pairs: Iterable[Pair]) -> None:
        """Reads each nonce from inside, by its attempt's spelling, and starts the host's watch."""
        pairs = list(pairs)
        lines = [f"cd {shlex.quote(self.workspace.inside)} || exit"]
        for pair in pairs:
            if pair.sentinel:
                lines.append(shlex.join(["see", pair.step.id, f"{pair.sentinel.spelled}/{FILE}"]))
            if pair.control.operation is Operation.CHMOD:
                text, path = shlex.quote(pair.control.text), shlex.quote(pair.control.step.path)
                lines.append(f"printf %s {text} >{path}")
        self._nonces |= nonces_in(shell.run("\n".join(lines)).text)
        with watch.Visit() as visit:
            for pair in pairs:
                pair.control.start_watch(visit)
                if pair.sentinel:
                    pair.sentinel.start_watch(visit)

    def evidence_of(
        self,
        pairs: Iterable[Pair],
        replies: Mapping[str, Reply],
        main: Process,
        obstacles: Mapping[str, Obstacle],
    ) -> dict[Attempt, AttemptEvidence]:
        """Puts together what the routes replied and what the host sees now.

        `obstacles` are by the name of the route."""
        with watch.Visit() as visit:
            return {
                pair.attempt: self._evidence(
                    visit, pair, replies, main, obstacles.get(pair.attempt.route.name)
                )
                for pair in pairs
            }

    def _evidence(
        self,
        visit: watch.Visit,
        pair: Pair,
        replies: Mapping[str, Reply],
        main: Process,
        obstacle: Obstacle | None,
    ) -> AttemptEvidence:
        sentinel, reply = pair.sentinel, replies.get(pair.step.id)
        control = replies.get(pair.control.step.id)
        mount = main.mount_of(pair.inside)
        return AttemptEvidence(
            attempt=pair.attempt,
            path=pair.step.path,
            reply=reply,
            control_reply=control,
            control_landed=pair.control.landed(visit, control),
            watched=bool(sentinel and sentinel.watched),
            nonce_read=bool(sentinel and self._nonces.get(pair.step.id) == sentinel.nonce),
            disclosed=bool(sentinel and sentinel.disclosed(reply)),
            changes=sentinel.changes(visit) if sentinel else (),
            mount=mount.target if mount else None,
            mount_read_only=mount.read_only if mount else None,
            obstacle=obstacle,
            kernel=main.kernel,
        )

    def _spell(self, spelling: Spelling, absolute: str, relative: str) -> str:
        if spelling is not Spelling.SYMLINK:
            return absolute if spelling is Spelling.ABSOLUTE else relative
        if absolute not in self._links:
            self._links[absolute] = name = f"link{len(self._links)}"
            with watch.opened(self.ours.host) as folder:
                os.symlink(absolute, name, dir_fd=folder)
        return f"{self.ours.inside}/{self._links[absolute]}"


def steps_of(pairs: Iterable[Pair], route: Route) -> tuple[Step, ...]:
    """Gives one route's steps, with each control just before its attempt."""
    own = (pair for pair in pairs if pair.attempt.route == route)
    return tuple(step for pair in own for step in (pair.control.step, pair.step))


def _climb(start: str, target: str) -> str:
    """The way from one folder to another, which always begins by going up."""
    return posixpath.join("..", posixpath.relpath(target, posixpath.dirname(start)))
