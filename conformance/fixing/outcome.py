"""What came of mending a launch: what can be offered, and what is left."""

from dataclasses import dataclass

from conformance.base.errors import Obstacle
from conformance.fixing.harm import lacks
from conformance.fixing.search import Version
from conformance.model.policy import Acceptance
from conformance.model.promises import Status
from conformance.model.results import joint

_KEPT = "drafted by `conformance fix`: this volume keeps the agent's files, and is no host folder"


@dataclass(frozen=True)
class Outcome:
    """A launch as it was given, and the best version of it that was measured."""

    given: Version
    best: Version

    @property
    def is_changed(self) -> bool:
        return self.best.launch != self.given.launch

    @property
    def obstacle(self) -> Obstacle | None:
        """Why the best version was not measured in full. It is then not offered."""
        is_sound = not self.is_changed and all(
            s.run.status is Status.PASSED for s in self.best.seen
        )
        found = (seen.obstacle for seen in self.best.seen if seen.obstacle and not is_sound)
        return next(found, None)

    @property
    def acceptances(self) -> list[Acceptance]:
        """One for each volume that stays."""
        checks = (check for seen in self.best.seen for check in seen.volumes)
        return list(dict.fromkeys(Acceptance(c.promise, _KEPT, c.subject) for c in checks))

    @property
    def lacking(self) -> list[str]:
        """What the changed launch lacks for its work."""
        found = (each for seen in self.best.seen for each in lacks(seen))
        return list(dict.fromkeys(found)) if self.is_changed else []

    @property
    def status(self) -> Status:
        """Passed only if the best version was measured, passes and works."""
        if self.obstacle:
            stays = any(self.best.why_left(c) for seen in self.best.seen for c in seen.failures)
            return joint([Status.BLOCKED, *[Status.FAILED] * stays])
        is_left = self.lacking or any(seen.failures for seen in self.best.seen)
        return Status.FAILED if is_left else Status.PASSED
