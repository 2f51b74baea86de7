"""Asks an entrypoint whether it runs a command of ours. Other starts need not wait for that."""

import os
import posixpath
import re
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace

from conformance.backends.container.entering import ContainerSandbox
from conformance.backends.container.resources import KILLED, Container, Resources
from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.model.evidence import Entering
from conformance.model.launch import Launch
from conformance.sandbox.backend import replaced_after
from conformance.sandbox.shell import ShellGone

#: For an entrypoint to get to our command.
SECONDS = 10
_WRAPPER = re.compile(r"entry|init|tini|\.sh$|^env$|^gosu$|^su-exec$")


@dataclass(frozen=True)
class Answer:
    """What an entrypoint made of our command."""

    #: What it did in place of running it.
    refusal: str = ""
    #: The status with which the launch's own command had ended by then.
    ended: int | None = None

    @property
    def way_in(self) -> Entering:
        if not self.refusal:
            return Entering.ENTRYPOINT
        return Entering.EXEC if self.ended is None else Entering.REPLACED


class WrongGuess(Exception):
    """A sandbox was started by another way in than the answer calls for."""


class Question:
    """Is asked once in each process, beside the first start that needs its answer."""

    def __init__(self) -> None:
        self._once = threading.Lock()
        self._answer: Future[Answer] | None = None
        self._own: Container | None = None

    def __reduce__(self) -> tuple[type["Question"], tuple[()]]:
        return Question, ()

    def begin(self, ask: Callable[[], str]) -> Future[Answer]:
        """Has `ask` give the refusal, unless that has begun."""
        with self._once:
            self._answer = self._answer or background(self._ask, ask)
            return self._answer

    def watch(self, own: ContainerSandbox) -> None:
        """Keeps the start of the launch's own command until the answer, to see whether it ends."""
        self._own = own.container
        own.resources.before_removal.callback(self._wait)

    def confirm(self, guessed: ContainerSandbox) -> None:
        """Waits for the answer. Raises WrongGuess unless this start was entered as it says."""
        assert self._answer
        answer = self._answer.result()
        if answer.way_in is not guessed.entered:
            with suppress(Blocked):  # A client that is killed as it starts may leave a stray.
                guessed.open_shell(1)
            guessed.resources.leave()
            raise WrongGuess
        guessed.note = "" if answer.ended is None else replaced_after(answer.ended)

    def _wait(self) -> None:
        wait([self._answer] if self._answer else [])

    def _ask(self, ask: Callable[[], str]) -> Answer:
        began, refusal, status = time.monotonic(), ask(), None
        if refusal and self._own:
            # If its own command ends about as soon, the routes need not try to get in beside it.
            with suppress(Blocked):  # Their own start will meet the same, and report it.
                status = self._own.exit_code(min((time.monotonic() - began) / 3, 1))
        return Answer(refusal, None if status == KILLED else status)


def likely_way_in(launch: Launch, starts_as_root: bool) -> Entering:
    """Guesses the answer, to start that sandbox meanwhile. A wrong guess only costs time."""
    if starts_as_root:
        # Its own command is read once the routes' shell is there, so the two must start together.
        return Entering.ENTRYPOINT
    first, *_ = launch.command or ("-",)
    wraps = any(_WRAPPER.search(posixpath.basename(word)) for word in launch.entrypoint or ())
    return Entering.ENTRYPOINT if wraps or not first.startswith("-") else Entering.REPLACED


def seconds_beside(likely: Entering) -> float:
    """Gives an entrypoint as much of a processor beside its other starts as it has alone."""
    starts = 3 if likely is Entering.ENTRYPOINT else 2
    return SECONDS * max(1, starts / (os.cpu_count() or 1))


def refusal_of_a_command(resources: Resources, launch: Launch, seconds: float) -> str:
    """Starts a container, and says what its entrypoint did if it did not run our command."""
    # Only a computed reply is believed: some entrypoints echo a command, or ignore it.
    left, right = secrets.randbelow(10**9), secrets.randbelow(10**9)
    script = (
        f'while read -r line; do [ "$line" != ours ] || echo read-$(({left} + 1)); done; '
        f"echo sum-$(({left} + {right}))"
    )
    shell = resources.shell(resources.create(replace(launch, command=("sh", "-c", script))).attach)
    try:
        # An entrypoint may take one line for itself, as it may of a shell's greeting.
        printed = shell.hear(f"sum-{left + right}", seconds, after="\nours\n")
    except ShellGone as gone:
        return gone.reason.removeprefix("the sandbox's shell ")
    if f"read-{left + 1}" not in printed:
        raise Blocked(
            "the entrypoint reads its standard input, or closes it, before it runs its command",
            "let it pass its input on: give its earlier steps </dev/null",
        )
    return ""
