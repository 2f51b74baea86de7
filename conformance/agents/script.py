"""The scripted model: which calls it makes in which conversation, and what it was told."""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from conformance.agents.transcript import Transcript
from conformance.agents.wires.model import Call, Request

Turn = Sequence[Call]

_TOKEN = re.compile(r"conformance-task-[0-9a-f]{12}")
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
    asked: Turn = ()
    over: bool = False


class Script:
    """Plays the model, with a fixed list of tool calls for each conversation.

    A conversation is known by a token in its first prompt. No call is ever made twice."""

    def __init__(self, turns: Callable[["Script"], Iterator[Turn]], transcript: Transcript) -> None:
        self._transcript = transcript
        self._conversations: dict[str, _Conversation] = {}
        self._main = _Conversation("main", turns(self))
        self.prompt = self._enrol(self._main)
        #: The first request of the main conversation.
        self.opening: Request | None = None
        #: Every tool that the main conversation has been offered so far.
        self.offered: dict[str, frozenset[str]] = {}
        self.made: set[Call] = set()
        self.answers: dict[Call, Answer] = {}

    @property
    def over(self) -> bool:
        """Whether the main conversation has had its last turn answered."""
        return self._main.over

    def delegate(self, name: str, call: Call) -> str:
        """Adds a child agent's conversation, which makes this call, and gives its prompt."""
        return self._enrol(_Conversation(name, iter([[call]])))

    def reply(self, request: Request) -> Turn | None:
        """Records a request's tool results, and gives the calls to make next.

        None withholds the reply, to keep the agent and its jobs alive."""
        token = _TOKEN.search("\n".join(request.prompts))
        conversation = self._conversations.get(token[0]) if token else None
        # Agents also ask for titles and summaries, which must not advance the script.
        if conversation is None or not request.tools:
            return ()
        answered = [call for call in conversation.asked if call.id in request.results]
        if conversation.asked and not answered:
            return ()
        for call in answered:
            text = request.results[call.id][:RESULT_LIMIT]
            self.answers[call] = Answer(text, time.monotonic())
            self._transcript.add("result", id=call.id, text=text)
        if conversation is self._main and not self.over:
            if self.opening is None:
                self.opening = request
                self._transcript.add("offered", tools=sorted(request.tools))
            self.offered.update(request.tools)
        return self._advance(conversation)

    def _advance(self, conversation: _Conversation) -> Turn | None:
        conversation.asked = next(conversation.turns, ())
        conversation.over = not conversation.asked
        for call in conversation.asked:
            self.made.add(call)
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
