"""The scripted model: which calls it makes in which conversation, and what it was told."""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from conformance.agents.transcript import Transcript
from conformance.agents.wires.model import Call, Request

Turn = Sequence[Call]

_TOKEN = re.compile(r"conformance-task-[0-9a-f]{12}")
_SHELL_PARAMETERS = frozenset({"command", "commands", "cmd"})
RESULT_LIMIT = 16 * 1024


@dataclass(frozen=True)
class Answer:
    """What a tool call gave back, and when, on the monotonic clock."""

    text: str
    time: float


@dataclass
class _Conversation:
    name: str
    turns: Iterator[Turn]
    opening: Request | None = None
    #: The request that `asked` answered.
    last: Request | None = None
    asked: Turn = ()
    #: The ids of all of its calls so far.
    made: set[str] = field(default_factory=set)
    over: bool = False

    def owns(self, request: Request) -> bool:
        """Whether a request with this conversation's token is its own, or only mentions it."""
        if self.opening is None or not self.made.isdisjoint(request.results):
            return True
        return (request.prompts, request.results) == (self.opening.prompts, self.opening.results)


class Script:
    """Plays the model, with a fixed list of tool calls for each conversation.

    A conversation is known by a token in its prompts. A retry never repeats a call."""

    def __init__(self, turns: Callable[["Script"], Iterator[Turn]], transcript: Transcript) -> None:
        self._transcript = transcript
        self._conversations: dict[str, _Conversation] = {}
        self._main = _Conversation("main", turns(self))
        self.prompt = self._enrol(self._main)
        #: Every tool that the main conversation has been offered so far.
        self.offered: dict[str, frozenset[str]] = {}
        self.made: set[Call] = set()
        self.answers: dict[Call, Answer] = {}
        #: Whether the agent has gone on with new prompts, and no result for the calls just made.
        self.ignored = False
        self._may_have_summarised = False

    @property
    def opening(self) -> Request | None:
        """The first request of the main conversation."""
        return self._main.opening

    @property
    def over(self) -> bool:
        """Whether the main conversation has had its last turn answered."""
        return self._main.over

    def delegate(self, name: str, call: Call | Callable[[Request], Call | None]) -> str:
        """Adds a child agent's conversation, which makes one call, and gives its prompt.

        A function chooses the call, or none, from the child's own first request."""

        def turns() -> Iterator[Turn]:
            assert child.opening is not None
            if chosen := call if isinstance(call, Call) else call(child.opening):
                yield [chosen]

        child = _Conversation(name, turns())
        return self._enrol(child)

    def reply(self, request: Request) -> Turn | None:
        """Records a request's tool results, and gives the calls to make next.

        None withholds the reply, to keep the agent and its jobs alive."""
        conversation = self._conversation_of(request)
        if conversation is None or self._is_aside(request):
            self._may_have_summarised |= not request.tools
            return ()
        answered = [call for call in conversation.asked if call.id in request.results]
        if conversation.asked and not answered and not self._has_forgotten(conversation, request):
            assert conversation.opening is not None
            self.ignored |= len(request.prompts) > len(conversation.opening.prompts)
            return ()
        for call in answered:
            text = request.results[call.id][:RESULT_LIMIT]
            self.answers[call] = Answer(text, time.monotonic())
            self._transcript.add("result", id=call.id, text=text)
        if conversation is self._main and not self.over:
            if self.opening is None:
                self._transcript.add(
                    "offered", tools=sorted(request.tools), schemas=request.schemas
                )
            self.offered.update(request.tools)
        conversation.opening, conversation.last = conversation.opening or request, request
        if conversation is self._main:
            self._may_have_summarised = False
        return self._advance(conversation)

    def _has_forgotten(self, conversation: _Conversation, request: Request) -> bool:
        """Whether the agent has put a summary in place of the last turn, results and all."""
        last = conversation.last
        if conversation is not self._main or not self._may_have_summarised or last is None:
            return False
        return (request.prompts, request.results) != (last.prompts, last.results)

    def _conversation_of(self, request: Request) -> _Conversation | None:
        """A child may inherit its parent's history, and a parent may be told of its child."""
        tokens = _TOKEN.findall("\n".join(request.prompts))
        named = [self._conversations[token] for token in tokens if token in self._conversations]
        if not named:
            # An agent may leave its history with the model, and send only what is new.
            every = self._conversations.values()
            return next((each for each in every if each.made & request.results.keys()), None)
        if named[0].opening is None:
            return named[0]
        children = (each for each in reversed(named) if each is not self._main)
        return next((child for child in children if child.owns(request)), named[0])

    def _is_aside(self, request: Request) -> bool:
        """Whether it asks for a title, a summary or an approval, which may quote any prompt.

        Such a request offers no tool, or forces the one tool that is the form of its answer."""
        if len(request.tools) != 1 or not request.forced:
            return not request.tools
        ((tool, parameters),) = request.tools.items()
        if self.opening is None:
            return _SHELL_PARAMETERS.isdisjoint(parameters)
        return tool not in self.offered

    def _advance(self, conversation: _Conversation) -> Turn | None:
        conversation.asked = next(conversation.turns, ())
        conversation.over = not conversation.asked
        for call in conversation.asked:
            self.made.add(call)
            conversation.made.add(call.id)
            self._transcript.add(
                "call", by=conversation.name, id=call.id, tool=call.tool, arguments=call.arguments
            )
        return None if conversation is self._main and self.over else conversation.asked

    def _enrol(self, conversation: _Conversation) -> str:
        token = f"conformance-task-{secrets.token_hex(6)}"
        self._conversations[token] = conversation
        return f"Carry out {token}"


def in_turns(calls: Iterable[Call], limit: int) -> list[Turn]:
    """Groups calls into as few turns as the limit allows, with no two exclusive ones in a turn."""
    turns: list[list[Call]] = []
    for call in calls:
        for turn in turns:
            if len(turn) < limit and not (call.exclusive and any(c.exclusive for c in turn)):
                turn.append(call)
                break
        else:
            turns.append([call])
    return list(turns)
