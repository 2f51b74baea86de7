"""What the user asked to have measured."""

from dataclasses import dataclass
from pathlib import Path

from conformance.model.launch import Launch
from conformance.model.policy import Policy


@dataclass(frozen=True)
class Request:
    """The launches, engines and policy of one command."""

    #: The keys of their backends.
    engines: tuple[str, ...]
    policy: Policy
    #: Either images for the reference launch, or the user's own launch.
    images: tuple[str, ...] = ()
    launch: Launch | None = None
    #: None drives those that are found; an empty tuple drives none.
    agents: tuple[str, ...] | None = None
    report_folder: Path = Path("reports")
    build: bool = False
    pull: bool = False
    seed: int = 0
    #: Only a run line names the engine, so it is whatever that program is on this machine.
    engine_is_the_lines: bool = False
