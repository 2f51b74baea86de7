"""The two ways in which work stops short of a verdict."""

from dataclasses import dataclass

from conformance.base.remedy import Advice


class BadInput(Exception):
    """The user gave something that cannot be read. The message names file, place and cause."""


class Blocked(Exception):
    """Something could not be measured. It never means that an attempt was denied."""

    def __init__(self, reason: str, fix: Advice) -> None:
        super().__init__(reason, fix)
        self.reason = reason
        #: For a backend to spell. `fix` has it in words.
        self.advice = fix
        self.fix = str(fix)

    def __str__(self) -> str:
        return self.reason

    @property
    def obstacle(self) -> "Obstacle":
        return Obstacle(self.reason, self.advice)


@dataclass(frozen=True)
class Obstacle:
    """What blocked a measurement, kept as evidence."""

    reason: str
    fix: Advice
