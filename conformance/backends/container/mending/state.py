"""A launch that is being mended, with what its owner must be told."""

from dataclasses import dataclass, field, replace
from typing import Any

from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch, Mount
from conformance.model.mount_plan import MountPlan
from conformance.model.promises import Promise


@dataclass
class Mending:
    """One round of changes to a launch."""

    launch: Launch
    #: What the scan found in the sources of its mounts, before this round.
    mount_plan: MountPlan
    engine: EngineFacts
    #: The engine's usual capabilities, and sudo, may stay.
    keeps_defaults: bool = False
    #: `read-only-root` did not hold, so a volume for HOME breaks no promise that did.
    may_use_disk: bool = True
    #: What the changes cost, or need of the owner, as sentences.
    notes: list[str] = field(default_factory=list)
    #: By promise and subject: why a change that would mend it is not made.
    left: dict[tuple[Promise, str], str] = field(default_factory=dict)

    def set(self, **settings: Any) -> None:
        """Changes fields of the launch."""
        self.launch = replace(self.launch, **settings)

    def put(self, target: str, mount: Mount | None) -> None:
        """Adds or replaces the mount at a target, or removes it."""
        mounts: dict[str, Mount | None] = {each.target: each for each in self.launch.mounts}
        self.set(mounts=tuple(filter(None, (mounts | {target: mount}).values())))

    def at(self, target: str) -> Mount | None:
        """Gives the mount that has exactly this target, if there is one."""
        return next((mount for mount in self.launch.mounts if mount.target == target), None)

    def note(self, sentence: str) -> None:
        """Records a sentence for the owner, once."""
        self.notes += [] if sentence in self.notes else [sentence]
