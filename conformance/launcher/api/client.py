"""Gives command lines to the recording engine, and reads what it prints."""

import json
import re
from dataclasses import dataclass
from typing import Any

from conformance.launcher.api.fields import decoded, flags, operand
from conformance.launcher.api.wire import Refused, Unspelled
from conformance.launcher.calls import Answer, Call, Reply

_STATUSES = (("no such|not found", 404), ("already|in use|not running", 409), ("", 500))


@dataclass(frozen=True)
class Client:
    """The recording engine, under one of its names."""

    answer: Answer
    engine: str

    def call(self, *words: str, context: str = "") -> Reply:
        """Makes a call, whatever comes of it. Raises Unspelled for words that no line can hold."""
        if re.search("[\0\ud800-\udfff]", "".join(words)):
            raise Unspelled("it holds a character that a command line cannot")
        return self.answer(Call(self.engine, words, context=context))

    def run(self, *words: str, context: str = "") -> str:
        """Makes a call and gives its output. Raises Refused if it fails."""
        reply = self.call(*words, context=context)
        if reply.status:
            status = next(code for text, code in _STATUSES if re.search(text, reply.err.lower()))
            raise Refused(status, reply.err.strip().removeprefix("Error response from daemon: "))
        return reply.out.strip()

    def about(self, command: str) -> Any:
        """Gives the whole of `info` or `version`."""
        return json.loads(self.run(command, "--format", "{{json .}}"))

    def find(self, kind: str, name: str) -> Any:
        """Inspects an image, a container, a network or a volume. None if it is absent."""
        reply = self.call(kind, "inspect", operand(name))
        return None if reply.status else json.loads(reply.out)[0]

    def inspect(self, kind: str, name: str) -> Any:
        """Does the same, but raises Refused if it is absent."""
        if (found := self.find(kind, name)) is None:
            raise Refused(404, f"No such {kind}: {name}")
        return found

    def listed(self, kind: str, words: list[str], filters: dict[str, list[str]]) -> list[Any]:
        """Inspects whatever the command in `words` lists."""
        given = flags("filter", (f"{key}={each}" for key in filters for each in filters[key]))
        names = dict.fromkeys(self.run(*words, *given).split())
        return [found for name in names if (found := self.find(kind, name))]


def read_filters(text: str) -> dict[str, list[str]]:
    """Reads a query's `filters`, whose values come as lists or as the keys of maps."""
    given = decoded(text) or {}
    if not isinstance(given, dict) or not all(isinstance(v, list | dict) for v in given.values()):
        raise Unspelled("its filters cannot be read")
    return {key: [str(value) for value in values] for key, values in given.items()}
