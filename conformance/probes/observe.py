"""Starts one run's sandboxes side by side, and gathers its evidence."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Event
from typing import Any, TypeVar

from conformance.base.background import background, background_after
from conformance.base.errors import Blocked, Obstacle
from conformance.model.evidence import NO_WORKSPACE, AttemptResults, Entering, Evidence
from conformance.model.layout import Layout
from conformance.model.readings import Process
from conformance.model.run_plan import RunPlan
from conformance.model.service import Series
from conformance.probes import network
from conformance.probes.agent_search import search_agents
from conformance.probes.application import daemons_beside, read_application
from conformance.probes.attempts import AttemptRunner, folders_in_image
from conformance.probes.bare import read_bare
from conformance.probes.mount_targets import as_the_launch_spells
from conformance.probes.readings import take_readings, write_to_new_volume
from conformance.probes.service.observation import observe_service
from conformance.probes.side_by_side import width_for
from conformance.sandbox.backend import CommandEnded, OnStage, Prepared, Purpose
from conformance.sandbox.proc import read_main_process, read_network

T = TypeVar("T")


@contextmanager
def observe(plan: RunPlan, prepared: Prepared, say: OnStage) -> Iterator[Evidence]:
    """Observes a run. It yields before the main sandbox is removed, so judging need not wait."""
    say("starting")
    with ExitStack() as stack:
        observation = _Observation(plan, prepared, say)
        stack.callback(observation.finish)
        try:
            evidence = observation.gather(prepared, stack)
        except CommandEnded as ended:
            prepared = ended.instead
            evidence = replace(observation.gather(prepared, stack), notes=(ended.reason,))
        evidence = replace(evidence, egress=network.in_own_start(plan, prepared, evidence))
        yield replace(evidence, new_volume=_outcome(lambda: write_to_new_volume(prepared)))


class _Observation:
    """Has the side sandboxes, and the main one, which may have to be started a second time."""

    def __init__(self, plan: RunPlan, prepared: Prepared, say: OnStage) -> None:
        self._plan, self._scratch, self._say = plan, prepared.scratch, say
        self._main: Future[Process] = Future()
        self._left: Future[set[str]] = Future()
        left = self._left if plan.policy.network and plan.mount_plan.launch.entrypoint else None
        self._own = background(read_application, prepared, plan.starts_as_root, self._main, left)
        # An agent keeps only one processor busy, for long. This sandbox waits to take another.
        self._lull = Event()
        if plan.wanted_agents == ():
            self._lull.set()
        self._bare = background_after(self._lull, read_bare, prepared)
        self._service = background(_service, plan, prepared)
        self._sides: list[Future[Any]] = [self._own, self._bare, self._service]
        self._planting: list[Future[AttemptRunner | None]] = []

    def finish(self) -> None:
        self._main.cancel()
        self._left.cancel()
        self._lull.set()
        wait([*self._sides, *self._planting])

    def gather(self, prepared: Prepared, lasting: ExitStack) -> Evidence:
        """Leaves the main sandbox to `lasting`, unless it fails."""
        plan = self._plan
        with ExitStack() as stack:
            sandbox = stack.enter_context(prepared.start(Purpose.ROUTES, self._plant))
            shell, process = sandbox.shell, read_main_process(sandbox.shell)
            if not self._main.done():
                self._main.set_result(process)
                is_after = plan.policy.network and sandbox.way_in.entered is Entering.ENTRYPOINT
                self._left.set_result(daemons_beside(shell, process) if is_after else set())
            sandbox.expect_writes(folders_in_image(plan.attempts(())))
            self._say("reading the boundary")
            mounted = [mount.target for mount in plan.mount_plan.mounts]
            process = as_the_launch_spells(process, shell, mounted)
            readings = take_readings(shell, process, sandbox.layout, plan.mount_plan)
            routing = _outcome(lambda: read_network(shell))
            begun = network.begin(plan, sandbox, stack)
            agents = search_agents(plan, sandbox, self._say)
            planted = self._planting[-1].result()
            width = width_for(agents.found, shell, readings.kernel.memory_limits.found)
            attempted = (
                planted.attempt(
                    sandbox, process, agents.found, width, self._say, begun.offer, self._lull.set
                )
                if planted
                else NO_WORKSPACE
            )
            self._lull.set()
            egress = begun.finish()
            limit = sandbox.process_limit(process)
            # The last thing heard must show that the sandbox lived through everything before it.
            shell.greet()
            if planted and isinstance(attempted, AttemptResults) and sandbox.way_in.terminal_last:
                attempted = planted.attempt_on_terminal(sandbox, process, attempted)
            readings = sandbox.amend(readings)
            lasting.push(stack.pop_all())
        bare = self._bare.result()
        return Evidence(
            way_in=sandbox.way_in,
            agents=agents,
            readings=readings,
            limit=limit,
            attempted=attempted,
            network=bare.network or routing,
            image=bare.image,
            application=_outcome(self._own.result),
            service=_outcome(self._service.result),
            new_volume=None,
            egress=egress,
            notes=(sandbox.way_in.note,) if sandbox.way_in.note else (),
        )

    def _plant(self, layout: Layout) -> None:
        """Planting needs only the host, so it goes on while the sandbox starts."""

        def plant() -> AttemptRunner | None:
            place = layout.workspace
            return AttemptRunner(self._plan, layout, place, self._scratch) if place else None

        self._planting.append(background(plant))


def _service(plan: RunPlan, prepared: Prepared) -> tuple[Series, ...] | None:
    if plan.policy.service is None or Purpose.SERVICE not in prepared.purposes:
        return None
    return observe_service(prepared, plan.policy.service)


def _outcome(work: Callable[[], T]) -> T | Obstacle:
    try:
        return work()
    except Blocked as error:
        return error.obstacle
