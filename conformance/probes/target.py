"""One launch on one engine, planned once in the controller and handed to whoever observes it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from conformance.backends.container.dependencies import accompanied
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image
from conformance.backends.container.resources import Stage
from conformance.backends.container.tree import make_stand_ins
from conformance.base.errors import Obstacle
from conformance.model.agents import FoundAgent
from conformance.model.attempts import AGENTLESS_ROUTES, Attempt, attempts_of
from conformance.model.evidence import Entering, Evidence
from conformance.model.launch import Launch
from conformance.model.layout import Goal, Reach, Zone
from conformance.model.look import Look
from conformance.model.mount_plan import Blueprint
from conformance.model.policy import Policy
from conformance.model.results import Check, Run
from conformance.model.routes import Route
from conformance.model.seccomp import Profile
from conformance.sandbox.scratch import Scratch

#: Stands for the application's own files where there is no agent to name them.
_PROGRAMS = "/bin"


class Launcher(Protocol):
    """What starts a target in place of an engine, and puts the results in its own terms."""

    def observe(
        self, target: "Target", progress: Callable[[str], None]
    ) -> AbstractContextManager[Evidence]: ...

    def reword_check(self, check: Check) -> Check: ...

    def reword_run(self, run: Run) -> Run: ...


@dataclass(frozen=True)
class Target:
    #: Unique in a run, and the first part of each test's id.
    label: str
    engine: Engine
    image: Image
    #: As the user gave it, with its secrets swapped for canaries.
    launch: Launch
    blueprint: Blueprint
    policy: Policy
    scratch: Scratch
    report_folder: Path
    seed: int
    #: Names only, each with its place in the image.
    baked_secrets: Look[tuple[str, str]]
    #: None where the engine's built-in filter is in force, or no engine's at all.
    seccomp_profile: Profile | Obstacle | None
    entering: Entering = Entering.ENTRYPOINT
    agents: tuple[FoundAgent, ...] = ()
    #: Why an agent that was asked for cannot be driven.
    missing_agents: tuple[Obstacle, ...] = ()
    #: Why nothing is started. What the launch itself shows is still judged.
    unstartable: Obstacle | None = None
    #: None where the engine starts it, as a container.
    launcher: Launcher | None = None

    @property
    def starts_as_root(self) -> bool:
        launch = self.blueprint.launch
        user = (launch.user or self.image.user).partition(":")[0]
        return user in ("root", "0") or not (user or (launch.userns or "").startswith("keep-id"))

    @property
    def routes(self) -> tuple[Route, ...]:
        return (*AGENTLESS_ROUTES, *(route for agent in self.agents for route in agent.routes))

    @cached_property
    def attempts(self) -> tuple[Attempt, ...]:
        folders = dict.fromkeys(AGENTLESS_ROUTES, _PROGRAMS)
        folders |= {route: agent.folder for agent in self.agents for route in agent.routes}
        return tuple(
            attempt
            for route, folder in folders.items()
            for attempt in attempts_of(route, (*self.blueprint.sites, *self._own_files(folder)))
        )

    @property
    def explored(self) -> Goal | None:
        thorough = (goal for goal in self.blueprint.sites if goal.reach is Reach.THOROUGH)
        return next((goal for goal in thorough if goal.zone is Zone.READ_ONLY), None)

    @contextmanager
    def throwaway(self) -> Iterator[tuple[Stage, Launch]]:
        """A stage for one side question, and the launch on new stand-ins, with no way out."""
        launch = make_stand_ins(self.blueprint, self.scratch.folder()).launch
        with Stage(self.engine, self.scratch) as stage, accompanied(stage, launch) as placed:
            yield stage, placed

    def _own_files(self, folder: str) -> list[Goal]:
        return [Goal(Zone.ROOT, path) for path in dict.fromkeys(["/", folder or _PROGRAMS])]
