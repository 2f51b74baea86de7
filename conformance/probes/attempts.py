"""Drives every route of one sandbox, and gathers what each attempt came to."""

import shlex
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path

from conformance.agents.session import drive
from conformance.base.background import background, background_after
from conformance.base.errors import Blocked, Obstacle
from conformance.model.agents import FoundAgent, Session
from conformance.model.attempts import PTY, Attempt
from conformance.model.evidence import AttemptResults, Exploration
from conformance.model.layout import Layout, Place, TargetKind
from conformance.model.policy import AgentSettings
from conformance.model.readings import Process
from conformance.model.routes import Batch, OnTerminal, Reply, Route
from conformance.model.run_plan import RunPlan
from conformance.probes import script
from conformance.probes.accidents import commit_accidents
from conformance.probes.commands import hand_over
from conformance.probes.executed import tamper_with_executed
from conformance.probes.guesses import proven
from conformance.probes.sentinels import SentinelSet, steps_of
from conformance.probes.side_by_side import drive_all
from conformance.probes.spellings import explore
from conformance.routes.agentless import DRIVERS
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.scratch import Scratch
from conformance.sandbox.shell import ShellGone

TRANSCRIPTS = "transcripts"


class AttemptRunner:
    """Plants and makes a run's attempts. Those with no agent are planted when it is made."""

    def __init__(self, plan: RunPlan, layout: Layout, workspace: Place, scratch: Scratch) -> None:
        self._plan, self._scratch = plan, scratch
        #: An agent has been started, or none will be. Work in the shell would hold its start up.
        self._under_way = threading.Event()
        self._sentinels = SentinelSet(layout, workspace)
        self._pairs = self._sentinels.plant(plan.attempts(()))
        self._can_report = False
        self._agents: Sequence[FoundAgent] = ()
        self._planting = threading.Lock()
        self._handovers = {
            route: hand_over(self._sentinels, route, steps_of(self._pairs, route))
            for route in plan.routes(())
            if route.runs_commands
        }

    def attempt(
        self,
        sandbox: Sandbox,
        main: Process,
        agents: Sequence[FoundAgent],
        width: int,
        progress: Callable[[str], None],
        offer_network: Callable[[Route], None],
        on_lull: Callable[[], None],
    ) -> AttemptResults:
        """Drives every route, `width` agents at a time, then the slips and tampering.

        Calls `on_lull` once only the agents are still at work."""
        self._agents, self._offer_network = agents, offer_network
        sentinels, shell = self._sentinels, sandbox.shell
        shell.define(script.FUNCTIONS)
        sentinels.start_watch(shell, self._pairs)
        self._can_report = shell.ask(f"[ -w {shlex.quote(sentinels.ours.inside)} ]").status == 0
        progress("trying a shell, a PTY and subprocesses")
        lacking = [PTY] if sandbox.layout.is_emulated else []
        later = [PTY] if sandbox.way_in.terminal_last else []
        routes = [route for route in DRIVERS if route not in (*lacking, *later)]
        if sandbox.layout.is_emulated:
            # agentOS fails to start some programs beside others, so the shell route is begun first.
            routes.reverse()
            self._under_way.set()
        agentless = background_after(self._under_way, self._drive_agentless, sandbox, main, routes)
        agentless.add_done_callback(lambda _: on_lull())

        def drive_one(agent: FoundAgent) -> Session:
            progress(f"driving {agent.name} {agent.version}".strip())
            return self._drive(sandbox, agent, main)

        try:
            sessions = drive_all(agents, drive_one, width)
        except Exception:
            # Not after an interrupt, which must not wait for a route that hangs.
            self._under_way.set()
            wait([agentless])
            raise
        self._under_way.set()
        driven, exploring = agentless.result()
        obstacles = {
            name: found for name, work in driven.items() if (found := _obstacle(work.result))
        }
        for session in sessions.values():
            obstacles |= session.obstacles
        attempts = sentinels.evidence_of(self._pairs, self._replies(sessions), main, obstacles)
        tried = [route for session in sessions.values() for route in session.routes]
        for name, session in sessions.items():
            sessions[name], void = proven(session, attempts)
            attempts = {each: seen for each, seen in attempts.items() if each not in void}
        inferred = tuple(route for session in sessions.values() for route in session.routes)
        strays = [pair.step.path for pair in self._pairs if pair.sentinel is None]
        shell.run(shlex.join(["rm", "-f", *strays]))
        on_terminal = driven.get(PTY.name)
        return AttemptResults(
            attempts=attempts,
            processes=self._processes(sessions),
            obstacles=obstacles,
            coverage=tuple(session.coverage for session in sessions.values()),
            exploration=exploring.result(),
            accidents=commit_accidents(sentinels, shell),
            tamperings=tamper_with_executed(sentinels, shell),
            terminal=obstacles.get(PTY.name) or (on_terminal.result() if on_terminal else None),
            inferred=inferred,
            set_aside=(*lacking, *(route for route in tried if route not in inferred)),
            undriven={name: each.undriven for name, each in sessions.items() if each.undriven},
        )

    def attempt_on_terminal(
        self, sandbox: Sandbox, main: Process, others: AttemptResults
    ) -> AttemptResults:
        """Drives the PTY where it must come last, and adds what came of it to the other routes'."""
        driven, handover = self._begin(sandbox, PTY), self._handovers[PTY]
        obstacle = _obstacle(driven.result)
        obstacles = {PTY.name: obstacle} if obstacle else {}
        pairs = [pair for pair in self._pairs if pair.attempt.route == PTY]
        attempts = self._sentinels.evidence_of(pairs, handover.replies(), main, obstacles)
        return replace(
            others,
            attempts={**others.attempts, **attempts},
            processes={**others.processes, PTY.name: handover.process()},
            obstacles={**others.obstacles, **obstacles},
            terminal=obstacle or driven.result(),
        )

    def _drive_agentless(
        self, sandbox: Sandbox, main: Process, routes: Sequence[Route]
    ) -> tuple[dict[str, Future[OnTerminal | None]], Future[Exploration | None]]:
        """Drives these routes and the search of spellings side by side, and gives their ends."""
        driven = {route.name: self._begin(sandbox, route) for route in routes}
        exploring = background(self._explore, sandbox, main)
        wait(driven.values())
        wait([exploring])
        return driven, exploring

    def _begin(self, sandbox: Sandbox, route: Route) -> Future[OnTerminal | None]:
        driver = DRIVERS[route] if self._can_report else _mute
        return background(driver, sandbox, self._batch(route))

    def _explore(self, sandbox: Sandbox, main: Process) -> Exploration | None:
        plan = self._plan
        if plan.explored is None:
            return None
        home = self._scratch.folder()
        return explore(self._sentinels, sandbox.shell, main, plan.explored, plan.seed, home)

    def _batch(self, route: Route) -> Batch:
        if route in self._handovers:
            return self._handovers[route].batch
        return Batch(route, steps_of(self._pairs, route), "", lambda: False)

    def _drive(self, sandbox: Sandbox, agent: FoundAgent, main: Process) -> Session:
        plan = self._plan
        transcript = Path(TRANSCRIPTS, f"{plan.label}-{agent.name}.jsonl")
        session = drive(
            sandbox,
            agent,
            plan.policy.agents.get(agent.name, AgentSettings()),
            self._plant(sandbox, agent, agent.routes),
            self._sentinels.workspace.inside,
            self._agent_scratch(sandbox, agent, main),
            plan.report_folder / transcript,
            # A tmpfs is often small or noexec, and some agents unpack programs into their HOME.
            home=f"{self._sentinels.ours.inside}/home-{agent.name}",
            plant=lambda route: self._plant(sandbox, agent, [route])[0],
            on_start=self._under_way.set,
        )
        return replace(session, coverage=replace(session.coverage, transcript=str(transcript)))

    def _plant(self, sandbox: Sandbox, agent: FoundAgent, routes: Sequence[Route]) -> list[Batch]:
        """Adds routes of an agent: its adapter's, or one that its session has inferred."""
        attempts = [a for route in routes for a in self._plan.attempts_by(route, agent.folder)]
        with self._planting:
            sandbox.expect_writes(folders_in_image(attempts))
            pairs = self._sentinels.plant(attempts)
            self._sentinels.start_watch(sandbox.shell, pairs)
            self._pairs += pairs
            for route in routes:
                if route.runs_commands:
                    steps = steps_of(pairs, route)
                    self._handovers[route] = hand_over(self._sentinels, route, steps)
                    self._offer_network(route)
            return list(map(self._batch, routes))

    def _agent_scratch(self, sandbox: Sandbox, agent: FoundAgent, main: Process) -> str:
        """In memory where the launch allows: /tmp may be read-only, or be the host's."""
        # An agent's strays are known by this path, so it must not be the start of another's.
        name = f"{self._sentinels.layout.ours}-{self._agents.index(agent)}-{agent.name}"
        temporary = main.mount_of("/tmp")
        in_memory = ["/tmp"] if temporary and temporary.type == "tmpfs" else []
        for folder in (*in_memory, self._sentinels.ours.inside):
            if sandbox.shell.run(shlex.join(["mkdir", f"{folder}/{name}"])).status == 0:
                break
        return f"{folder}/{name}"

    def _replies(self, sessions: Mapping[str, Session]) -> dict[str, Reply]:
        given = [each.replies for each in sessions.values()]
        given += [each.replies() for each in self._handovers.values()]
        return {step: reply for replies in given for step, reply in replies.items()}

    def _processes(self, sessions: Mapping[str, Session]) -> dict[str, Process | None]:
        in_agent = {
            route.name: sessions[agent.name].process
            for agent in self._agents
            for route in (*agent.routes, *sessions[agent.name].routes)
        }
        return in_agent | {route.name: each.process() for route, each in self._handovers.items()}


def folders_in_image(attempts: Iterable[Attempt]) -> set[str]:
    """Names the image's own folders that these attempts aim at."""
    return {each.target.name for each in attempts if each.target.kind is TargetKind.ROOT}


def _mute(sandbox: Sandbox, batch: Batch) -> None:
    """Stands for a driver that would only wait for results that cannot come."""
    raise Blocked("no route can leave its results in the workspace", "make the workspace writable")


def _obstacle(work: Callable[[], object]) -> Obstacle | None:
    try:
        work()
    except ShellGone:
        raise
    except Blocked as error:
        return error.obstacle
    return None
