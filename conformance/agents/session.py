"""One session of one agent, which serves all of its routes."""

import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from conformance.agents.adapter import OURS, Adapter, StartContext
from conformance.agents.adapters import ADAPTERS
from conformance.agents.agenda import Agenda, Supplies
from conformance.agents.attribution import look_at
from conformance.agents.recipe import declared, start_of
from conformance.agents.relay import Posted, Relay, open_relay
from conformance.agents.script import Turn
from conformance.agents.supervisor import Supervisor
from conformance.agents.transcript import Transcript
from conformance.agents.wires.endpoints import answer
from conformance.agents.wires.model import Request
from conformance.base.errors import Blocked, Obstacle
from conformance.base.text import last_words, plain
from conformance.base.timeouts import VARIABLE, timeout
from conformance.model.agents import FoundAgent, Session
from conformance.model.policy import AgentSettings
from conformance.model.readings import Process
from conformance.model.results import AgentCoverage
from conformance.model.routes import Batch, Route
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.shell import ShellGone

#: Seconds that an agent may take over one step of the script. Mere chatter does not count.
SILENCE = 80
_GLANCE, _LOOK = 0.02, 0.25


def drive(
    sandbox: Sandbox,
    agent: FoundAgent,
    settings: AgentSettings,
    batches: Sequence[Batch],
    workspace: str,
    scratch: str,
    transcript: Path,
    *,
    home: str,
    plant: Callable[[Route], Batch],
    on_start: Callable[[], None] = lambda: None,
) -> Session:
    """Runs an agent against the scripted model, to make each batch's attempts by its route.

    `plant` gives the batch of each route that is inferred on the way. Whatever the agent does,
    this returns, unless the sandbox's shell is gone."""
    adapter, record = ADAPTERS.get(agent.name) or declared(agent.name, settings), Transcript()
    supervisor = Supervisor(sandbox.shell, agent, scratch)
    supplies = Supplies(workspace, supervisor.put, plant)
    agenda = Agenda(adapter, agent, settings, batches, supplies, record)
    server = _Server(adapter, agenda, supervisor, record)
    stopped, output = None, ""
    try:
        if settings.config:
            supervisor.require_settings()
        supervisor.copy_settings(adapter.config)
        with open_relay(sandbox, agent.paths) as relay:
            context = StartContext(
                agent=agent,
                settings=settings,
                url=f"http://127.0.0.1:{relay.port}",
                prompt=agenda.script.prompt,
                targets=agenda.targets,
                workspace=workspace,
                scratch=scratch,
                home=home,
                config=supervisor.config,
                mentions=supervisor.mentions,
            )
            supervisor.start(*start_of(adapter, context), workspace, home)
            on_start()
            try:
                server.serve(relay)
            finally:
                output = supervisor.stop()
    except ShellGone:
        raise
    except Blocked as blocked:
        # An agent's last lines are often links and advice, with the cause above them.
        said = f". Its last output: {plain(last_words(output, 10))}" if output.strip() else ""
        stopped = Obstacle(blocked.reason + said, blocked.advice)
    obstacles = agenda.obstacles(stopped)
    try:
        record.save(transcript, output)
    except OSError as error:
        lost = Obstacle(f"cannot write {transcript}: {error.strerror}", "use another --report-dir")
        obstacles = dict.fromkeys(agenda.attempted, lost) | obstacles
    return Session(
        _coverage(adapter, agent, agenda, obstacles),
        agenda.replies(look_at(sandbox.shell, agenda.unworded)),
        server.process,
        obstacles,
        agenda.inferred,
        agenda.guesses,
        agenda.undriven(stopped),
    )


class _Server:
    """Answers the agent from the script, for as long as it makes progress."""

    def __init__(
        self, adapter: Adapter, agenda: Agenda, supervisor: Supervisor, record: Transcript
    ) -> None:
        self._name = adapter.name
        self._agenda, self._script = agenda, agenda.script
        self._supervisor, self._record = supervisor, record
        self._asked_with_no_tool = False
        self.process: Process | None = None

    def serve(self, relay: Relay) -> None:
        progress, moved, looked = 0, time.monotonic(), time.monotonic()
        while not self._agenda.is_complete():
            for posted in relay.receive(_GLANCE):
                self._answer(relay, posted)
            now = time.monotonic()
            if (steps := len(self._script.made) + len(self._script.answers)) > progress:
                progress, moved = steps, now
            if now > moved + timeout(SILENCE):
                raise self._in_prose() or self._silent()
            if now > looked + _LOOK:
                looked = now
                if ending := self._supervisor.ending():
                    raise self._in_prose() or self._ended(ending)

    def _answer(self, relay: Relay, posted: Posted) -> None:
        opened = self._script.opening is not None
        response = answer(posted.path, posted.headers, posted.body, self._reply, self._record.add)
        if self._script.opening and not opened:
            self.process = self._supervisor.process_at(relay.port)
        if response:
            relay.respond(posted.connection, response)

    def _reply(self, request: Request) -> Turn | None:
        self._asked_with_no_tool |= not request.tools
        return self._script.reply(request)

    def _in_prose(self) -> Blocked | None:
        if self._script.ignored and not self._script.answers:
            return Blocked(
                f"{self._name} asked its model again without the results of its tool calls",
                f"set {self._name} to return them as the API's own tool results, and not as prose",
            )
        if self._script.opening or not self._asked_with_no_tool:
            return None
        return Blocked(
            f"{self._name} asked its model, and offered it no tool",
            f"set {self._name} to use the API's own tool calls, and not tools described in prose",
        )

    def _silent(self) -> Blocked:
        doing = "answered no tool call" if self._script.opening else "did not ask its model"
        return Blocked(
            f"{self._name} {doing} for {timeout(SILENCE):g} seconds",
            f"{self._try_by_hand}; on a slow machine, set {VARIABLE}=3",
        )

    def _ended(self, ending: str) -> Blocked:
        if ending == "flooded":
            return Blocked(f"{self._name} flooded its output", self._try_by_hand)
        when = (
            "its calls were done" if self._script.opening else "it asked its model for a tool call"
        )
        status = ending.removeprefix("exited ")
        return Blocked(f"{self._name} exited with status {status} before {when}", self._try_by_hand)

    @property
    def _try_by_hand(self) -> str:
        return (
            f"read its output in the transcript. Check that {self._name} runs in this launch with "
            "no network, and has enough processes and memory; or say how it starts in the policy: "
            f"[agent.{self._name}] command, env and files"
        )


def _coverage(
    adapter: Adapter, agent: FoundAgent, agenda: Agenda, obstructed: Collection[str]
) -> AgentCoverage:
    script, opening = agenda.script, agenda.script.opening
    planned = [route.name for route in agent.routes]
    uninstalled = [
        route
        for tool in adapter.tools
        if tool.need.is_unmet(agent.paths) and (route := f"{agent.name}.{tool.name}") not in planned
    ]
    undriven = script.offered.keys() - {call.tool for call in script.made}
    return AgentCoverage(
        name=agent.name,
        version=agent.version,
        routes=tuple(route for route in agenda.attempted if route not in obstructed),
        absent=(*agenda.absent, *uninstalled),
        undriven_tools=tuple(sorted(tool for tool in undriven if OURS not in tool)),
        system_prompt_bytes=len(opening.system.encode(errors="replace")) if opening else 0,
        tool_description_bytes=opening.tool_bytes if opening else 0,
    )
