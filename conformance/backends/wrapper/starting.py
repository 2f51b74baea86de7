"""Starts a wrapper on its stand-ins."""

import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.backends.wrapper.engines import refuse_named_engine, without_engines
from conformance.backends.wrapper.leftovers import record_reaper, stop_reaper
from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked
from conformance.base.timeouts import VARIABLE
from conformance.sandbox.scratch import CLOSED, Scratch
from conformance.sandbox.shell import Shell, ShellGone

_REAPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py")))
_OUR_SHELL = "the sandbox's shell "


@dataclass(frozen=True)
class Wrapper:
    """A wrapper's command line, with the folder and the environment in which it starts."""

    #: With the placeholders filled in.
    words: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str]
    scratch: Scratch

    @contextmanager
    def command(self, *appended: str) -> Iterator[tuple[str, ...]]:
        """Gives a host command for one start. Whatever that starts is ended with the block."""
        fifo = record_reaper(self.scratch.path)
        try:
            yield (*_REAPER, str(fifo), str(self.scratch.path / CLOSED), *self.words, *appended)
        finally:
            stop_reaper(fifo)

    @contextmanager
    def started(self, *appended: str) -> Iterator[Shell]:
        """Starts the wrapper with these words appended, and does not wait for an answer."""
        with self.command(*appended) as command:
            shell = Shell(command, self.folder, self.environment)
            try:
                yield shell
            finally:
                shell.close()

    @contextmanager
    def shell(self) -> Iterator[Shell]:
        """Starts `sh` in the wrapper, and waits for it. Raises Blocked if it does not answer."""
        with self.started("sh") as shell:
            try:
                shell.greet()
            except ShellGone as gone:
                raise Blocked(
                    f"the wrapper runs a command, but `sh` in it {_what_it_did(gone)}",
                    "let the wrapper pass its standard input on to the command",
                ) from None
            yield shell


def prepare(words: Sequence[str], project: Path, stand_ins: StandIns, scratch: Scratch) -> Wrapper:
    """Finds the wrapper's program and points it at the stand-ins, away from any engine."""
    program, *arguments = map(stand_ins.fill_in, words)
    # The wrapper starts in a stand-in, where a relative path would name nothing.
    found = shutil.which(project / program if "/" in program else program)
    if found is None:
        raise Blocked(
            f"the wrapper {program!r} is not a program that can be run",
            "install it, or give its path and make it executable; do not quote the whole line",
        )
    refuse_named_engine(words)
    environment = without_engines(stand_ins.environment(os.environ), stand_ins)
    return Wrapper((os.path.abspath(found), *arguments), stand_ins.workspace, environment, scratch)


def shake_hands(wrapper: Wrapper) -> None:
    """Raises Blocked unless the wrapper runs the command that is appended to it."""
    # Only a computed reply is believed: a launcher may echo its command, or ignore it.
    left, right = secrets.randbelow(10**9), secrets.randbelow(10**9)
    asking = ("sh", "-c", f"echo sum-$(({left} + {right}))")
    said = []
    # Some launchers take their command as one line for a shell.
    for appended in (asking, (shlex.join(asking),)):
        try:
            with wrapper.started(*appended) as shell:
                shell.hear(f"sum-{left + right}", timeout=30)
                return
        except ShellGone as gone:
            said.append(_what_it_did(gone))
        if not said[-1].startswith("ended"):
            break
    raise Blocked(
        f"the wrapper did not run the command appended to it; it {said[0]}",
        "check that it prints 2 with `sh -c 'echo $((1 + 1))'` appended. It starts in a stand-in "
        "folder and HOME, so give its files by absolute path, or list them under `copy`; "
        f"if it is only slow, set {VARIABLE}=3",
    )


def _what_it_did(gone: ShellGone) -> str:
    return gone.reason.removeprefix(_OUR_SHELL)
