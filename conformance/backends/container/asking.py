"""Asks an entrypoint whether it runs a command of ours. Other starts need not wait for that."""

import math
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
from conformance.base.timeouts import timeout
from conformance.model.evidence import Entering
from conformance.model.launch import Launch
from conformance.sandbox.backend import replaced_after
from conformance.sandbox.shell import ShellGone

#: For an entrypoint to get to our command.
SECONDS = 10
#: Seconds after which the starts beside the question end, since they may be what slows it.
_IN_COMPANY = 4
#: Seconds, without and with agents. The routes could not be done beside a command that ends sooner.
_SHORT_LIFE = {False: 1, True: 3}
_WRAPPER = re.compile(r"entry|init|tini|\.sh$|^env$|^gosu$|^su-exec$")


@dataclass(frozen=True)
class Answer:
    """What an entrypoint made of our command."""

    #: What it did in place of running it.
    refusal: str = ""
    #: The status with which the launch's own command has ended, if it was short-lived.
    ended: int | None = None

    @property
    def way_in(self) -> Entering:
        if not self.refusal:
            return Entering.ENTRYPOINT
        return Entering.EXEC if self.ended is None else Entering.REPLACED


class WrongGuess(Exception):
    """A sandbox was started by a way in that the answer has not borne out."""


class Question:
    """Is asked once in each process, beside the first start that needs its answer."""

    def __init__(self, drives_agents: bool) -> None:
        self._drives_agents = drives_agents
        self._once = threading.Lock()
        self._answer: Future[Answer] | None = None
        #: From then on, no other start is kept beside it.
        self._alone_from = 0.0
        #: The launch's own command, and the time by which it must end to count as short-lived.
        self._own: tuple[Container, float] | None = None

    def __reduce__(self) -> tuple[type["Question"], tuple[bool]]:
        return Question, (self._drives_agents,)

    def begin(self, ask: Callable[[float], str]) -> Future[Answer]:
        """Has `ask` give the refusal within so many seconds, unless that has begun."""
        with self._once:
            if not self._answer:
                self._alone_from = time.monotonic() + timeout(_IN_COMPANY)
                self._answer = background(self._ask, ask)
            return self._answer

    def watch(self, own: ContainerSandbox) -> None:
        """Keeps the start of the launch's own command until the answer, to see whether it ends."""
        self._own = own.container, time.monotonic() + _SHORT_LIFE[self._drives_agents]
        own.resources.before_removal.callback(self._early_answer)

    def confirm(self, guessed: ContainerSandbox) -> None:
        """Raises WrongGuess unless the answer comes soon, and this start was entered as it says."""
        answer = self._early_answer()
        if not answer or answer.way_in is not guessed.entered:
            with suppress(Blocked):  # A client that is killed as it starts may leave a stray.
                guessed.open_shell(1)
            guessed.resources.leave()
            raise WrongGuess
        guessed.note = "" if answer.ended is None else replaced_after(answer.ended)

    def _early_answer(self) -> Answer | None:
        asking = [self._answer] if self._answer else []
        done, _ = wait(asking, self._alone_from - time.monotonic())
        return next((each.result() for each in done if not each.exception()), None)

    def _ask(self, ask: Callable[[float], str]) -> Answer:
        # In company it has had at least a third of what it would have alone.
        began, refusal = time.monotonic(), ask(SECONDS + math.ceil(_IN_COMPANY * 2 / 3))
        if not (refusal and self._own):
            return Answer(refusal)
        (own, deadline), now, status = self._own, time.monotonic(), None
        with suppress(Blocked):  # The routes' own start will meet the same, and report it.
            status = own.exit_code(min((now - began) / 3, deadline - now))
        is_short = status != KILLED and time.monotonic() <= deadline
        return Answer(refusal, status if is_short else None)


def likely_way_in(launch: Launch) -> Entering:
    """Guesses the answer, to start that sandbox meanwhile. A wrong guess only costs time."""
    first, *_ = launch.command or ("-",)
    wraps = any(_WRAPPER.search(posixpath.basename(word)) for word in launch.entrypoint or ())
    return Entering.ENTRYPOINT if wraps or not first.startswith("-") else Entering.REPLACED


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
