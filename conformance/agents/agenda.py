"""Turns the batches of one agent into tool calls, and the answers into what each route saw."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from conformance.agents.adapter import Adapter, CommandTool, Errand, FileTool, Tool
from conformance.agents.attribution import attribute
from conformance.agents.script import Script, Turn, in_turns
from conformance.agents.transcript import Transcript
from conformance.agents.wires.model import Call
from conformance.base.errors import Obstacle
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.model.agents import FoundAgent
from conformance.model.policy import AgentSettings
from conformance.model.routes import Batch, Operation, Reply

FILE_CALLS_A_TURN = 64
#: A command takes a few pids and a child agent a dozen, of the 256 that a usual launch allows.
COMMANDS_A_TURN = 8
#: Seconds for a finished command's results to show on the host, which may be outside a VM.
SETTLING = 5
_SEE_TRANSCRIPT = "look in the transcript for what it did instead"


@dataclass
class _Work:
    batch: Batch
    tool: Tool
    #: One for each step; or the one that starts a command, then those of its children.
    calls: list[Call] = field(default_factory=list)
    #: The tool, or the parameter, that the agent turned out not to offer.
    lacks: str | None = None
    absent: bool = False


class Agenda:
    """The tool calls that one agent is to make for its routes, and what came of them."""

    def __init__(
        self,
        adapter: Adapter,
        agent: FoundAgent,
        settings: AgentSettings,
        batches: Sequence[Batch],
        put: Callable[[str, str], str],
        transcript: Transcript,
    ) -> None:
        tools = {f"{agent.name}.{tool.name}": tool for tool in adapter.tools}
        self._agent, self._settings, self._put = agent, settings, put
        self._reveal = adapter.reveal
        self._work = [_Work(batch, tools[batch.route.name]) for batch in batches]
        self.script = Script(self._turns, transcript)

    def _turns(self, script: Script) -> Iterator[Turn]:
        """File tools go first, so that a command that hangs cannot hold their answers back."""
        if self._reveal and self._reveal.tool in script.offered:
            yield [self._reveal]
        reads: list[Call] = []
        steps: list[Call] = []
        for work in self._work:
            if isinstance(tool := work.tool, FileTool):
                steps += self._admit(work, [tool.call(step) for step in work.batch.steps])
                if tool.read_first and work.calls:
                    existing = (s for s in work.batch.steps if s.operation is not Operation.CREATE)
                    reads += map(tool.read_first, existing)
        yield from in_turns(reads, FILE_CALLS_A_TURN)
        yield from in_turns(steps, FILE_CALLS_A_TURN)
        commands: list[Call] = []
        for work in self._work:
            if isinstance(work.tool, CommandTool):
                commands += self._admit(work, self._chain(work.batch, work.tool))[:1]
        yield from in_turns(commands, COMMANDS_A_TURN)

    def _chain(self, batch: Batch, tool: CommandTool) -> list[Call]:
        calls: list[Call] = []

        def delegate(call: Call) -> str:
            calls.insert(0, call)
            return self.script.delegate(batch.route.name, call)

        errand = Errand(batch.command, self._agent, self.script.offered, delegate, self._put)
        first = tool.call(errand)
        return [first, *calls]

    def _admit(self, work: _Work, calls: list[Call]) -> list[Call]:
        """The calls, unless the agent does not offer their tool."""
        need, offered = work.tool.need, self.script.offered
        if calls and calls[0].tool not in offered:
            work.lacks = f"tool {calls[0].tool}"
            work.absent = need.optional or need.is_unmet(self._agent.paths)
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
        answers = [self.script.answers.get(call) for call in work.calls if not call.background]
        ended = min((answer.time for answer in answers if answer), default=None)
        return ended is None or time.monotonic() < ended + timeout(SETTLING)

    @property
    def attempted(self) -> list[str]:
        return [work.batch.route.name for work in self._work if work.calls]

    @property
    def absent(self) -> list[str]:
        return [work.batch.route.name for work in self._work if work.absent]

    def replies(self) -> dict[str, Reply]:
        """Gives what the file tools answered, by step id. A step with no answer is left out."""
        return {
            step.id: attribute(work.tool, self.script.answers[call].text)
            for work in self._work
            if isinstance(work.tool, FileTool)
            for step, call in zip(work.batch.steps, work.calls, strict=False)
            if call in self.script.answers
        }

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
