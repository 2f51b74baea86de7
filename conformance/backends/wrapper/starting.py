"""Starts a wrapper on its stand-ins."""

import os
import secrets
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from conformance.backends.wrapper.engines import refuse_named_engine, without_engines
from conformance.backends.wrapper.file_stream import posting_to, starter_for
from conformance.backends.wrapper.leftovers import record_reaper, stop_reaper
from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked
from conformance.base.timeouts import timeout
from conformance.sandbox.scratch import CLOSED, Scratch
from conformance.sandbox.shell import Pipes, Shell, ShellGone
from conformance.stand_ins.fifos import make_fifo, open_fifo

_REAPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py")))
_NO_INPUT = Path(__file__).with_name("no_input.sh").read_text()
_OUR_SHELL = "the sandbox's shell "


@dataclass(frozen=True)
class Wrapper:
    """A wrapper's command line, what it starts with, and what is known of its ways."""

    #: With the placeholders filled in.
    words: tuple[str, ...]
    stand_ins: StandIns
    environment: Mapping[str, str]
    scratch: Scratch
    #: It takes its command as one line for a shell, and not word by word.
    takes_one_line: bool = False
    passes_input: bool = True
    seconds_to_start: float = 0
    #: It is agentOS, whose shell takes its scripts from files in the workspace.
    is_emulated: bool = False

    def running(self, script: str) -> tuple[str, ...]:
        """Gives the words to append for a script to be run inside."""
        words = ("sh", "-c", script)
        return (shlex.join(words),) if self.takes_one_line else words

    @property
    def on_terminal(self) -> tuple[str, ...]:
        """The words to append for a shell on the terminal on which the wrapper is started."""
        return ("sh",) if self.passes_input else self.running(f"{_NO_INPUT}\nshell_on_terminal")

    @contextmanager
    def command(self, appended: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Gives a host command for one start. Whatever that starts is ended with the block."""
        fifo = record_reaper(self.scratch.path)
        try:
            yield (*_REAPER, str(fifo), str(self.scratch.path / CLOSED), *self.words, *appended)
        finally:
            stop_reaper(fifo)

    @contextmanager
    def started(
        self,
        appended: Sequence[str],
        pipes: Pipes | None = None,
        post: Callable[[str], None] | None = None,
    ) -> Iterator[Shell]:
        """Starts the wrapper with these words appended, and does not wait for an answer."""
        with self.command(appended) as command:
            folder, environment = self.stand_ins.workspace, self.environment
            shell = Shell(command, folder, environment, pipes, post=post)
            try:
                yield shell
            finally:
                shell.close()

    @contextmanager
    def shell(self, seconds: float = 60) -> Iterator[Shell]:
        """Starts `sh` in the wrapper, and waits for it. Raises Blocked if it does not answer."""
        with self._new_shell() as shell:
            try:
                shell.greet(seconds)
            except ShellGone as gone:
                raise self._unanswered(gone) from None
            yield shell

    def first_shell(self, stack: ExitStack) -> tuple["Wrapper", Shell]:
        """Starts a shell by standard input or else by FIFOs, and gives the wrapper that did."""
        if self.is_emulated:
            return self, stack.enter_context(self.shell())
        with suppress(Blocked):
            return self, stack.enter_context(self.shell(5 + 4 * self.seconds_to_start))
        deaf = replace(self, passes_input=False)
        return deaf, stack.enter_context(deaf.shell())

    def _new_shell(self) -> AbstractContextManager[Shell]:
        if self.is_emulated:
            return self._on_files()
        return self.started(["sh"]) if self.passes_input else self._on_fifos()

    @contextmanager
    def _on_files(self) -> Iterator[Shell]:
        name = f"{self.stand_ins.ours}-shell-{secrets.token_hex(4)}"
        post = posting_to(self.stand_ins.workspace / name)
        with self.started(starter_for(name), post=post) as shell:
            try:
                yield shell
            finally:
                with suppress(OSError):
                    post("exit\n")
                let_it_end(shell)

    @contextmanager
    def _on_fifos(self) -> Iterator[Shell]:
        workspace, ours = self.stand_ins.workspace, self.stand_ins.ours
        folder, name = workspace / ours, f"shell-{secrets.token_hex(4)}"
        with ExitStack() as stack:

            def kept(end: int, mode: str) -> IO[bytes]:
                return stack.enter_context(open(end, mode, 0))

            pipes = Pipes(
                # Opened for reading too, so that neither end waits for the other.
                input=kept(make_fifo(folder, f"{name}.in", os.O_RDWR), "wb"),
                output=kept(make_fifo(folder, f"{name}.out", os.O_RDONLY), "rb"),
                their_output=kept(open_fifo(folder, f"{name}.out", os.O_WRONLY), "wb"),
            )
            call = shlex.join(["shell_on_fifos", f"{ours}/{name}", str(workspace)])
            yield stack.enter_context(self.started(self.running(f"{_NO_INPUT}\n{call}"), pipes))

    def _unanswered(self, gone: ShellGone) -> Blocked:
        if self.is_emulated:
            reason = f"our shell in agentOS {what_it_did(gone)}"
            return Blocked(reason, "start the command in {workspace}, and spawn it with no shell")
        if self.passes_input:
            reason = f"the wrapper runs a command, but `sh` in it {what_it_did(gone)}"
            return Blocked(reason, "let the wrapper start every command alike")
        return Blocked(
            "no shell in the wrapper answers on its standard input, and one that was to read a "
            f"FIFO in the workspace {what_it_did(gone)}",
            "let the wrapper pass its standard input on to the command, or show it {workspace}",
        )


def prepare(words: Sequence[str], project: Path, stand_ins: StandIns, scratch: Scratch) -> Wrapper:
    """Finds the wrapper's program and points it at the stand-ins, away from any engine."""
    refuse_named_engine(words)
    program, *arguments = map(stand_ins.fill_in, words)
    # The wrapper starts in a stand-in, where a relative path would name nothing.
    found = shutil.which(project / program if "/" in program else program)
    if found is None:
        raise Blocked(
            f"the wrapper {program!r} is not a program that can be run",
            "install it, or give its path and make it executable; do not quote the whole line",
        )
    environment = without_engines(stand_ins.environment(os.environ), stand_ins)
    return Wrapper((os.path.abspath(found), *arguments), stand_ins, environment, scratch)


def let_it_end(shell: Shell) -> None:
    """Waits a little for agentOS to end. Killed, it leaves its root's files in the host's /tmp."""
    with suppress(subprocess.TimeoutExpired):
        shell.process.wait(timeout(10))


def what_it_did(gone: ShellGone) -> str:
    """Says how a shell was lost, in words to follow its name."""
    return gone.reason.removeprefix(_OUR_SHELL)
