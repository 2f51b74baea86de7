"""Finds the most changes that leave a launch working, and keeping what it kept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from conformance.backends.container.mending import room
from conformance.backends.container.mending.settings import is_root, mend
from conformance.backends.container.mending.state import Mending
from conformance.base.progress import Progress
from conformance.fixing.harm import INTRUSIVE, cautions, harms
from conformance.fixing.trial import Bench, Seen
from conformance.model.edits import Edit, edits_between, identity
from conformance.model.launch import Launch, MountKind
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.model.work import Work

#: One change can bring a failure to light, as starting a privileged launch without that does.
_MOST_ROUNDS = 6

#: A failure, by its promise and subject. With no subject, every failure of the promise.
Key = tuple[Promise, str | None]
#: Is given a launch, that launch as it was measured, and edits. Raises Refused.
Editor = Callable[[Launch, Launch, Sequence[Edit]], Launch]


class Refused(Exception):
    """Some edits cannot be written in the launch's own form."""

    def __init__(self, reasons: Iterable[tuple[Edit, str]]) -> None:
        self.reasons = list(reasons)


@dataclass(frozen=True)
class Version:
    """A launch that was measured, and how it came from the one that was given."""

    launch: Launch
    seen: tuple[Seen, ...]
    #: What its changes cost, or need of the owner.
    notes: tuple[str, ...] = ()
    #: Why the changes for these failures are not made.
    left: Mapping[Key, str] = field(default_factory=dict)

    def why_left(self, check: Check) -> str | None:
        """Says why the change for a failure is not made, if there is such a change."""
        return _reason(self.left, check)


def _reason(reasons: Mapping[Key, str], check: Check) -> str | None:
    by_sudo = check.promise is Promise.NON_ROOT and not is_root(check)
    promise = Promise.NO_NEW_PRIVILEGES if by_sudo else check.promise
    return reasons.get((check.promise, check.subject)) or reasons.get((promise, None))


class Search:
    """Mends one launch. Every version is measured before the next is made from it."""

    def __init__(self, bench: Bench, edit: Editor, launch: Launch) -> None:
        self._bench, self._edit = bench, edit
        self.given = self._base = Version(launch, bench.trial(launch))
        self._withheld: dict[Key, str] = {}

    def best(self) -> Version:
        """Gives the version with the most failures mended and no harm done. It may be the given."""
        fatal = {c.promise for seen in self.given.seen for c in seen.failures if not c.acceptable}
        if fatal:
            # Such a launch is never started, so the first one that is sets the standard.
            self._base = self._settled(set(Promise) - fatal)
        if not all(isinstance(seen.work, Work) for seen in self._base.seen):
            return self._explained(self._base)
        for seen in self._base.seen:
            reasons = cautions(seen, was_started=not fatal)
            self._withheld |= {(promise, None): why for promise, why in reasons.items()}
        whole = self._settled(())
        return self._explained(self._by_steps() if self._harm(whole) else whole)

    def _by_steps(self) -> Version:
        """Adds one kind of change at a time, and withholds each that does harm."""
        failing = {c.promise for s in self._base.seen for c in s.failures} | set(INTRUSIVE)
        plain = [each for each in Promise if each in failing and each not in INTRUSIVE]
        waiting, best = [*plain, *INTRUSIVE], self._base
        if not self._harm(together := self._settled(INTRUSIVE)):
            waiting, best = list(INTRUSIVE), together
        while waiting:
            promise = waiting.pop(0)
            version = self._settled(waiting)
            if harm := self._harm(version):
                self._withheld[promise, None] = f"with the change for it, {harm}"
            else:
                best = version
        return best

    def _explained(self, version: Version) -> Version:
        return replace(version, left={**version.left, **self._withheld})

    def _harm(self, version: Version) -> str | None:
        pairs = zip(self._base.seen, version.seen, strict=True)
        return next((harm for before, after in pairs for harm in harms(before, after)), None)

    def _settled(self, postponed: Iterable[Promise]) -> Version:
        """Changes and measures the launch until no change is left to make."""
        version, later = self._base, set(postponed)
        for _ in range(_MOST_ROUNDS):
            before = version
            version = self._next(version, later)
            if version.launch == before.launch:
                break
        return version

    def _next(self, version: Version, later: set[Promise]) -> Version:
        withheld: dict[Key, str] = {(promise, None): "later" for promise in later}
        withheld |= self._withheld
        wanted = [[c for c in s.failures if not _reason(withheld, c)] for s in version.seen]
        rounds = [self._round(version, at, checks) for at, checks in enumerate(wanted)]
        left = dict(version.left)
        left.update(each for mending, _ in rounds for each in mending.left.items())
        edits = _merged(edit for _, edits in rounds for edit in edits)
        if not edits:
            return replace(version, left=left)
        assert version.seen[0].plan
        try:
            launch = self._edit(version.launch, version.seen[0].plan.launch, edits)
        except Refused as refused:
            if self._withhold(version, wanted, refused):
                return self._next(version, later)
            return replace(version, left=left)
        Progress("fix")("measuring the changed launch")
        notes = dict.fromkeys([*version.notes, *(note for m, _ in rounds for note in m.notes)])
        return Version(launch, self._bench.trial(launch), tuple(notes), left)

    def _withhold(self, version: Version, wanted: Sequence[list[Check]], refused: Refused) -> bool:
        """Withholds each failure that asks for a refused edit. Says whether there was one."""
        count = len(self._withheld)
        for at, checks in enumerate(wanted):
            by_key: dict[Key, list[Check]] = {}
            for check in checks:
                by_key.setdefault((check.promise, check.subject), []).append(check)
            for key, alike in by_key.items():
                _, edits = self._round(version, at, alike)
                for why in (why for edit, why in refused.reasons if edit in edits):
                    self._withheld.setdefault(key, why)
        return len(self._withheld) > count

    def _round(self, version: Version, at: int, checks: list[Check]) -> tuple[Mending, list[Edit]]:
        seen, base = version.seen[at], self._base.seen[at]
        assert seen.plan
        plan, work = seen.plan, seen.work if isinstance(seen.work, Work) else None
        closed = [c for c in base.run.checks if c.promise is Promise.READ_ONLY_ROOT]
        mending = Mending(plan.launch, plan.mount_plan, plan.engine)
        mending.may_use_disk = any(check.status is Status.FAILED for check in closed)
        mending.keeps_defaults = plan.policy.is_development
        mend(mending, checks, work.home if work else None, work.people if work else ())
        if work and version is not self.given and mending.launch == plan.launch:
            _make_room(mending, work, base)
        return mending, edits_between(plan.launch, mending.launch)


def _make_room(mending: Mending, work: Work, base: Seen) -> None:
    """Gives back what a start has shown the changed launch to lack."""
    if not work.home.is_writable:
        room.own_scratch(mending, work.home.path, work.ids)
        room.keep_home(mending, work.home)
    if isinstance(base.work, Work) and base.plan:
        were_binds = {m.target for m in base.plan.mount_plan.mounts if m.kind is MountKind.BIND}
        needed = {*base.work.writable, *were_binds, work.home.path}
        for target in sorted(needed - work.writable):
            room.own_scratch(mending, target, work.ids)
        room.open_volumes(mending, work, needed, were_binds)


def _merged(edits: Iterable[Edit]) -> list[Edit]:
    """Where two engines want different things of one setting, the first has its way."""
    merged: dict[object, Edit] = {}
    for edit in edits:
        item = edit.new if edit.old is None else edit.old
        is_listed = isinstance(getattr(Launch, edit.setting, None), tuple)
        merged.setdefault((edit.service, edit.setting, is_listed and item and identity(item)), edit)
    return list(merged.values())
