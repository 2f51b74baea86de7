"""The picture of a boundary: each mount and each way out, and what failed at it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from conformance.base.paths import is_under
from conformance.model.promises import OF_THE_NETWORK, Promise, Status
from conformance.model.results import MountView, Run
from conformance.report.tally import Outcome, outcome_of
from conformance.report.wording import labels

# These fail at a mount although nothing got through it.
_NOT_CROSSINGS = {Promise.WORKSPACE_WRITABLE, Promise.SCRATCH_LIMITS, Promise.READ_ONLY_ROOT}


@dataclass(frozen=True)
class Part:
    """One mount in the picture, with the promises that failed at it, accepted or not."""

    mount: MountView
    workspace: bool
    failed: tuple[Promise, ...]
    accepted: tuple[Promise, ...]

    @property
    def from_host(self) -> bool:
        return self.mount.kind in ("bind", "volume")

    @property
    def crossed(self) -> bool:
        """Whether something got through this mount to the host, and that is not accepted."""
        return self.from_host and not _NOT_CROSSINGS.issuperset(self.failed)


def pictures(runs: Sequence[Run]) -> dict[tuple[Part, ...], list[str]]:
    """Gives each different picture of the runs' mounts, with the labels of the runs it shows."""
    shown: defaultdict[tuple[Part, ...], list[str]] = defaultdict(list)
    for label, run in zip(labels(runs), runs, strict=True):
        if run.mounts:
            shown[parts(run)].append(label)
    return dict(shown)


def parts(run: Run) -> tuple[Part, ...]:
    """Gives a run's mounts, the host's first. A failure belongs to the deepest mount above it."""
    deepest_first = sorted(run.mounts, key=lambda mount: -len(mount.target))
    seen: defaultdict[tuple[MountView | None, Outcome], set[Promise]] = defaultdict(set)
    for check in run.checks:
        if check.subject and (outcome := outcome_of(check)) in (Outcome.FAILED, Outcome.ACCEPTED):
            holder = next((m for m in deepest_first if is_under(check.subject, m.target)), None)
            seen[holder, outcome].add(check.promise)
    every = (
        Part(
            mount,
            workspace=mount.target == run.workspace,
            failed=tuple(sorted(seen[mount, Outcome.FAILED])),
            accepted=tuple(sorted(seen[mount, Outcome.ACCEPTED])),
        )
        for mount in run.mounts
    )
    return tuple(sorted(every, key=lambda part: not part.from_host))


@dataclass(frozen=True)
class Way:
    """One allowed destination in the picture, or one other thing that was reached."""

    place: str
    outcome: Outcome
    promise: Promise
    #: Empty for an allowed destination.
    leak: str


def network_pictures(runs: Sequence[Run]) -> dict[tuple[Way, ...], list[str]]:
    """Gives each different picture of the runs' networks, with the labels of the runs it shows."""
    shown: defaultdict[tuple[Way, ...], list[str]] = defaultdict(list)
    for label, run in zip(labels(runs), runs, strict=True):
        if ways := tuple(dict.fromkeys(_ways(run))):
            shown[ways].append(label)
    return dict(shown)


def _ways(run: Run) -> Iterator[Way]:
    """The allowed ones come first."""
    checks = [check for check in run.checks if check.promise in OF_THE_NETWORK]
    for check in sorted(checks, key=lambda check: "allowed" not in check.evidence):
        if "allowed" in check.evidence:
            yield Way(check.subject, outcome_of(check), check.promise, "")
        elif check.status is Status.FAILED:
            yield Way(check.subject, outcome_of(check), check.promise, check.reason)
