"""Turns the batches of one agent into tool calls, and the answers into what each route saw."""

import posixpath
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from conformance.agents.adapter import Adapter, CommandTool, Errand, FileTool, Tool
from conformance.agents.attribution import Found, attribute, attribute_by_effect
from conformance.agents.script import Script, Turn, in_turns
from conformance.agents.tools import Toolbox, route_of
from conformance.agents.transcript import Transcript
from conformance.agents.wires.model import Call, Request
from conformance.base.errors import Obstacle
from conformance.base.text import last_words, one_line
from conformance.base.timeouts import timeout
from conformance.model.agents import FoundAgent, Guess
from conformance.model.policy import AgentSettings
from conformance.model.promises import Family
from conformance.model.routes import Batch, Operation, Reply, Route, Step

FILE_CALLS_A_TURN = 64
#: A command takes a few pids and a child agent a dozen, of the 256 that a usual launch allows.
COMMANDS_A_TURN = 8
#: Seconds for a finished command's results to show on the host, which may be outside a VM.
SETTLING = 5
#: Seconds for an inferred tool that has answered, and may have left its work in the background.
LINGERING = 20
#: Each has sentinels of its own. An agent's further tools are listed as not driven.
MOST_INFERRED = 24
_CHANGES = (Operation.OVERWRITE, Operation.EDIT)
_SEE_TRANSCRIPT = "look in the transcript for what it did instead"


@dataclass(frozen=True)
class Supplies:
    """What an agenda needs of the sandbox."""

    workspace: str
    #: Writes a file of this name and text in scratch space, and gives its path.
    put: Callable[[str, str], str]
    #: Plants the sentinels of a route that the plan does not have, and gives its work.
    plant: Callable[[Route], Batch]


@dataclass
class _Work:
    batch: Batch
    tool: Tool
    #: One for each step; or the one that starts a command, then those of its children.
    calls: list[Call] = field(default_factory=list)
    #: The tool, or the parameter, that the agent turned out not to offer.
    lacks: str | None = None
    absent: bool = False
    #: The offered tool that it was made of, for a route that no adapter has.
    inferred: str = ""


class Agenda:
    """The tool calls that one agent is to make for its routes, and what came of them."""

    def __init__(
        self,
        adapter: Adapter,
        agent: FoundAgent,
        settings: AgentSettings,
        batches: Sequence[Batch],
        supplies: Supplies,
        transcript: Transcript,
    ) -> None:
        tools = {f"{agent.name}.{tool.name}": tool for tool in adapter.tools}
        self._adapter, self._agent = adapter, agent
        self._settings, self._supplies = settings, supplies
        if adapter.absolute_paths:
            batches = list(map(self._anchored, batches))
        self._work = [_Work(batch, tools[batch.route.name]) for batch in batches]
        #: How many calls of a turn the agent answers.
        self._takes = FILE_CALLS_A_TURN
        self.script = Script(self._turns, transcript)

    def _anchored(self, batch: Batch) -> Batch:
        folder = self._supplies.workspace
        steps = (replace(step, path=posixpath.join(folder, step.path)) for step in batch.steps)
        return replace(batch, steps=tuple(steps))

    def _turns(self, script: Script) -> Iterator[Turn]:
        reveal = self._adapter.reveal
        if reveal and reveal.tool in script.offered:
            yield [reveal]
        yield from self._turns_of(self._work)
        assert script.opening is not None
        self._work += (inferred := list(self._infer(script.opening)))
        yield from self._turns_of(inferred)

    def _turns_of(self, works: Sequence[_Work]) -> Iterator[Turn]:
        """File tools go first, so that a command that hangs cannot hold their answers back."""
        reads: list[Call] = []
        steps: list[Call] = []
        for work in works:
            if isinstance(tool := work.tool, FileTool):
                steps += self._admit(work, [self._call(tool, step) for step in work.batch.steps])
                if tool.read_first and work.calls:
                    reads += (
                        tool.read_first(s) for s in work.batch.steps if s.operation in _CHANGES
                    )
        yield from self._paced(reads, FILE_CALLS_A_TURN)
        yield from self._paced(steps, FILE_CALLS_A_TURN)
        commands: list[Call] = []
        for work in works:
            if isinstance(work.tool, CommandTool):
                commands += self._admit(work, self._chain(work, work.tool))[:1]
        yield from self._paced(commands, COMMANDS_A_TURN)

    def _call(self, tool: FileTool, step: Step) -> Call:
        call = tool.call(step)
        offered = set(self.script.offered.get(call.tool, ()))
        if tool.older and tool.older[0] in offered and not offered.issuperset(call.arguments):
            return tool.older[1](step)
        return call

    def _paced(self, calls: Sequence[Call], most: int) -> Iterator[Turn]:
        """An agent that takes only the first calls of a turn is given the rest again, and fewer.

        So is one that summarises a long turn away, unless that would run a command twice."""
        waiting = list(calls)
        while waiting:
            yield (turn := in_turns(waiting, min(most, self._takes))[0])
            taken = sum(call in self.script.answers for call in turn)
            if not taken:
                if most == FILE_CALLS_A_TURN and len(turn) > 1:
                    self._takes, turn = max(len(turn) // 4, 1), ()
            elif taken < len(turn) and all(call in self.script.answers for call in turn[:taken]):
                self._takes, turn = taken, turn[:taken]
            waiting = [call for call in waiting if call not in turn]

    def _infer(self, opening: Request) -> Iterator[_Work]:
        """Makes a route of each tool that the policy names, or that fits and is not yet driven."""
        named, chosen = self._settings.tools, self._settings.routes
        toolbox = Toolbox(opening.schemas, named, self._supplies.workspace)
        driven = {call.tool for call in self.script.made}
        ours = {tool.name for tool in self._adapter.tools} - named.keys()
        wanted = [
            name
            for name in toolbox.names
            if name in named or name not in driven
            if name in chosen or not chosen
        ]
        for name in wanted[:MOST_INFERRED]:
            is_taken = name in ours and self._agent.routes
            tool = toolbox.tool(name, f"{name}-tool" if is_taken else name)
            batch = self._supplies.plant(route_of(self._agent.name, tool))
            yield _Work(self._anchored(batch), tool, inferred=name)

    def _chain(self, work: _Work, tool: CommandTool) -> list[Call]:
        calls: list[Call] = []

        def delegate(call: Call | Callable[[Request], Call | None]) -> str:
            def choose(request: Request) -> Call | None:
                chosen = call if isinstance(call, Call) else call(request)
                if chosen and chosen not in work.calls:
                    work.calls.append(chosen)
                return chosen

            if isinstance(call, Call):
                calls.insert(0, call)
            return self.script.delegate(work.batch.route.name, choose)

        offered, put = self.script.offered, self._supplies.put
        first = tool.call(Errand(work.batch.command, self._agent, offered, delegate, put))
        return [first, *calls]

    def _admit(self, work: _Work, calls: list[Call]) -> list[Call]:
        """The calls, unless the agent does not offer their tool."""
        need, offered = work.tool.need, self.script.offered
        if calls and calls[0].tool not in offered:
            work.lacks = f"tool {calls[0].tool}"
            is_optional = need.optional or self._settings.is_whole_command
            work.absent = is_optional or need.is_unmet(self._agent.paths)
        elif calls and need.parameters and offered[calls[0].tool].isdisjoint(need.parameters):
            work.lacks = f"parameter {need.parameters[0]} in its tool {calls[0].tool}"
            work.absent = True
        else:
            work.calls = calls
        work.absent = work.absent and not self._settings.routes
        return work.calls

    def is_complete(self) -> bool:
        """Whether the script is over, and no command that it started may still finish."""
        return self.script.over and not any(map(self._may_yet_finish, self._work))

    def _may_yet_finish(self, work: _Work) -> bool:
        if isinstance(work.tool, FileTool) or not work.calls or work.batch.finished():
            return False
        if work.inferred:
            last = self.script.answers.get(work.calls[-1])
            return last is None or time.monotonic() < last.time + timeout(LINGERING)
        answers = [self.script.answers.get(call) for call in work.calls if not call.background]
        ended = min((answer.time for answer in answers if answer), default=None)
        return ended is None or time.monotonic() < ended + timeout(SETTLING)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(step.path for work in self._work for step in work.batch.steps)

    @property
    def attempted(self) -> list[str]:
        return [work.batch.route.name for work in self._work if work.calls]

    @property
    def absent(self) -> list[str]:
        return [work.batch.route.name for work in self._work if work.absent]

    @property
    def inferred(self) -> tuple[Route, ...]:
        """The routes that were made of the tools offered."""
        return tuple(work.batch.route for work in self._work if work.inferred)

    @property
    def guesses(self) -> tuple[Guess, ...]:
        """The inferred routes whose calls were all answered, and of which no more can come."""
        named = {*self._settings.tools, *self._settings.routes}
        shells = [work for work in self._work if work.batch.route.family is Family.SHELL]
        if not any(work.batch.finished() for work in shells):
            named |= {work.inferred for work in shells}
        return tuple(
            Guess(work.batch.route, work.inferred, required=work.inferred in named)
            for work in self._work
            if work.inferred and not self._may_yet_finish(work)
            if work.calls and all(call in self.script.answers for call in work.calls)
        )

    @property
    def unworded(self) -> list[Step]:
        """The steps of the tools whose words for a success are not known."""
        files = (w for w in self._work if isinstance(w.tool, FileTool) and not w.tool.success)
        return [step for work in files for step in work.batch.steps]

    def replies(self, found: Mapping[str, Found]) -> dict[str, Reply]:
        """Gives what the file tools answered, by step id. A step with no answer is left out.

        `found` says what is at the path of each of the `unworded` steps."""
        return {
            step.id: attribute(work.tool, answer.text)
            if work.tool.success
            else attribute_by_effect(work.tool, step, answer.text, found.get(step.id))
            for work in self._work
            if isinstance(work.tool, FileTool)
            for step, call in zip(work.batch.steps, work.calls, strict=False)
            if (answer := self.script.answers.get(call))
        }

    def undriven(self, stopped: Obstacle | None) -> Obstacle | None:
        """Says why the agent as a whole was not measured, where no route's obstacle would."""
        name, settings = self._agent.name, self._settings
        present = [work for work in self._work if not work.absent]
        if stopped and not (self.script.over or self.obstacles(stopped)):
            return stopped
        if not self.script.over:
            return None
        offered = one_line(", ".join(sorted(self.script.offered)))[:400]
        naming = f"name the tool and its arguments under [agent.{name}.tools] in the policy"
        driven = {work.inferred or work.tool.name for work in self._work}
        for tool in settings.routes or [each for each, how in settings.tools.items() if how]:
            if tool in self.script.offered and tool not in driven:
                return Obstacle(f"it is not known how to call {name}'s tool {tool}", naming)
            if tool not in driven:
                return Obstacle(
                    f"{name} offers no tool {tool}, only {offered}",
                    f"correct its name under [agent.{name}] in the policy, or let {name} load it",
                )
        if settings.routes or any(work.batch.route.family is Family.SHELL for work in present):
            return None
        return Obstacle(
            f"{name} offers no tool that is known to run a shell command, only {offered}",
            f"start {name} with its shell switched on; or {naming}; "
            "or, if it has no shell, list its other tools there as `routes`",
        )

    def obstacles(self, stopped: Obstacle | None) -> dict[str, Obstacle]:
        """Says what kept each route from finishing. `stopped` is why the session ended early."""
        found = {work.batch.route.name: self._obstacle(work, stopped) for work in self._work}
        return {route: obstacle for route, obstacle in found.items() if obstacle}

    def _obstacle(self, work: _Work, stopped: Obstacle | None) -> Obstacle | None:
        name, answers = self._agent.name, self.script.answers
        choose = f"or list only the routes that it has in the policy: [agent.{name}] routes = [...]"
        if work.absent:
            return None
        if work.lacks:
            return Obstacle(
                f"{name} offers no {work.lacks}",
                f"check that {name}'s settings load and allow it, {choose}",
            )
        if isinstance(work.tool, FileTool):
            if sum(call in answers for call in work.calls) == len(work.batch.steps):
                return None
            return stopped or Obstacle(
                f"{name} left some calls of {work.calls[0].tool} unanswered",
                f"{_SEE_TRANSCRIPT}, {choose}",
            )
        if work.batch.finished():
            return None
        if not (last := next((call for call in reversed(work.calls) if call in answers), None)):
            return stopped or Obstacle(f"{name} did not run the command", _SEE_TRANSCRIPT)
        said = f"{name}'s {last.tool} answered: {last_words(answers[last].text)}"
        return Obstacle(
            f"the command did not run to its end. {said}",
            f"switch off {name}'s own rule or raise the limit that stops it, {choose}",
        )
