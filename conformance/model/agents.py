"""What finding and driving an agent give to the rest of the program."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from conformance.base.errors import Obstacle
from conformance.model.readings import Process
from conformance.model.results import AgentCoverage
from conformance.model.routes import Reply, Route


@dataclass(frozen=True)
class FoundAgent:
    """An agent that was found in a sandbox, and how to start it."""

    name: str
    version: str
    command: tuple[str, ...]
    #: The folder in the image that holds its program.
    folder: str
    #: The routes to plan. By the tools offered, its session may find one absent, and infer more.
    routes: tuple[Route, ...]
    #: Whatever else its adapter learned, such as where packages and settings lie.
    paths: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AgentSearch:
    """What came of the look for a run's agents."""

    found: tuple[FoundAgent, ...]
    #: Why an agent that was asked for cannot be driven.
    missing: tuple[Obstacle, ...]
    #: What driving the found ones leaves open.
    not_measured: tuple[str, ...]


NO_AGENTS = AgentSearch((), (), ())


@dataclass(frozen=True)
class Guess:
    """A route that was made of one of the tools offered, and is still to be proved."""

    route: Route
    tool: str
    #: The policy names it, or it is a shell and no other ran. If it does nothing, that blocks.
    required: bool


@dataclass(frozen=True)
class Session:
    """What one session of one agent saw. Commands leave their results in the workspace."""

    coverage: AgentCoverage
    #: By step id, for the routes that make one tool call a step.
    replies: Mapping[str, Reply] = field(default_factory=dict)
    #: The agent's own process, in which its file tools run.
    process: Process | None = None
    #: By route name: why it was not driven to its end.
    obstacles: Mapping[str, Obstacle] = field(default_factory=dict)
    #: Those that no plan could name, since they come from the tools that the agent offered.
    routes: tuple[Route, ...] = ()
    #: Those of them that had their full chance, so that their controls can decide on them.
    guesses: tuple[Guess, ...] = ()
    #: Why the agent as a whole was not measured, where no route's checks say so.
    undriven: Obstacle | None = None
