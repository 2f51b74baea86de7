"""A search's result, which keeps "found nothing" apart from "did not look"."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from conformance.base.errors import Obstacle

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Look(Generic[T]):
    """What a search found, and what kept it from seeing everything. Neither has a default."""

    found: tuple[T, ...]
    missed: tuple[Obstacle, ...]

    @property
    def complete(self) -> bool:
        return not self.missed

    def __add__(self, other: "Look[T]") -> "Look[T]":
        return Look((*self.found, *other.found), (*self.missed, *other.missed))

    def __bool__(self) -> bool:
        raise TypeError("an empty look may be one that was cut short: ask `complete` and `found`")
