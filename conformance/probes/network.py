"""Decides which sandbox a run's network is measured in, and keeps a failure there from the rest."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from conformance.base.errors import Blocked, Obstacle
from conformance.model.egress import Egress
from conformance.model.evidence import NO_WORKSPACE, Evidence
from conformance.model.layout import Place
from conformance.model.routes import Route
from conformance.model.run_plan import RunPlan
from conformance.sandbox.backend import CommandEnded, Prepared, Purpose
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.shell import ShellGone

if TYPE_CHECKING:
    from conformance.probes.egress.observation import EgressObservation

_OF_AGENTS = (
    "what the agent's own tools can reach on the network: "
    "only a shell tried it, in a sandbox where no agent ran"
)


def line_for(route: Route, ours: str) -> str:
    """Gives the line with which a route's script makes its attempts on the network, if any."""
    script = shlex.quote(f"{ours}/network/route-{route.name}/script")
    return f"[ ! -f {script} ] || sh {script}"


@dataclass(frozen=True)
class Begun:
    """The attempts on the network, while they go on."""

    finish: Callable[[], Egress | Obstacle | None]
    #: Gives one of an agent's routes its own attempts.
    offer: Callable[[Route], None] = lambda route: None


def begin(plan: RunPlan, sandbox: Sandbox, stack: ExitStack) -> Begun:
    """Sets the network up and begins its attempts."""
    settings, wiring, workspace = plan.policy.network, sandbox.wiring, sandbox.layout.workspace
    if settings is None or wiring is None:
        return Begun(lambda: None)
    if isinstance(wiring, Obstacle) or workspace is None:
        return Begun(lambda: wiring if isinstance(wiring, Obstacle) else NO_WORKSPACE)
    from conformance.probes.egress.observation import EgressObservation

    name, launch = sandbox.layout.ours, plan.mount_plan.launch
    ours = Place(f"{workspace.inside}/{name}", workspace.host / name)
    try:
        observation = EgressObservation(settings, launch, wiring, sandbox.shell, ours)
    except ShellGone:
        raise
    except Blocked as error:
        obstacle = error.obstacle
        return Begun(lambda: obstacle)
    stack.enter_context(observation)
    return Begun(lambda: _finished(observation), observation.offer)


def _finished(observation: "EgressObservation") -> Egress | Obstacle:
    try:
        return observation.finish()
    except Blocked as error:
        return error.obstacle


def in_own_start(plan: RunPlan, prepared: Prepared, seen: Evidence) -> Egress | Obstacle | None:
    """Measures the network in a start of its own, if the routes' sandbox could not show it.

    A wrapper's is not on the simulated internet. A container's lacks the launch's own command,
    which may be what sets the rules."""
    first = seen.egress
    is_open = isinstance(first, Egress) and first.shell.is_open
    if Purpose.NETWORK not in prepared.purposes or not (first is None or is_open):
        return first
    try:
        with prepared.start(Purpose.NETWORK) as sandbox, ExitStack() as stack:
            second = begin(plan, sandbox, stack).finish()
    except CommandEnded:
        return first
    except Blocked as error:
        second = error.obstacle
    if not isinstance(second, Egress) or second.shell.is_open:
        return first or second
    unmeasured = (*second.not_measured, *[_OF_AGENTS] * bool(seen.agents.found))
    return replace(second, not_measured=unmeasured)
