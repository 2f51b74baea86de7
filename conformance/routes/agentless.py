"""The three routes that need no agent: a shell, a real PTY, and subprocesses."""

import os
import re
import secrets
import shlex
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import pexpect.fdpexpect

from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.model.attempts import PTY, SHELL, SUBPROCESS
from conformance.model.routes import Batch, OnTerminal, Route
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.shell import Shell

_DETACH = Path(__file__).with_name("detach.sh").read_text()
_AGAIN = "check that the sandbox has the usual file tools and that the machine is not overloaded"


def _by_shell(sandbox: Sandbox, batch: Batch) -> None:
    _wait_for(sandbox.shell, batch, sandbox.shell.run(batch.command, timeout=60).text, seconds=0)


def by_subprocess(sandbox: Sandbox, batch: Batch) -> None:
    """Runs a batch of attempts in a detached descendant of the shell, and waits for its end."""
    script = f"{_DETACH}\ndetach {batch.command}"
    if sandbox.layout.is_emulated:
        script = f'start_apart "$(mktemp -d)" sh -c {shlex.quote(batch.command)}'
    done = sandbox.shell.run(script)
    _wait_for(
        sandbox.shell, batch, done.text, seconds=60 * sandbox.shell.slowness * (not done.status)
    )


def _by_pty(sandbox: Sandbox, batch: Batch) -> OnTerminal | None:
    """Also gives what the shell says of its terminal, if it says anything."""
    terminal = sandbox.terminal()
    # pexpect's own spawn forks, which is not safe beside other threads.
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (24, 200))
    process = subprocess.Popen(
        terminal.command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=terminal.cwd,
        env=terminal.environment,
        start_new_session=True,
    )
    number, seen, at_first = os.fstat(theirs).st_rdev, None, ""
    os.close(theirs)
    screen = pexpect.fdpexpect.fdspawn(ours, maxread=1 << 16, searchwindowsize=1 << 17)
    screen.delaybeforesend = None

    def type_line(line: str, tries: int, seconds: float) -> None:
        number = secrets.randbelow(10**9)
        for _ in range(tries):
            screen.sendline(f"{line}; echo done-$(({number} + 1))")
            with suppress(pexpect.TIMEOUT):
                screen.expect_exact([f"done-{number + 1}", pexpect.EOF], timeout=timeout(seconds))
                return

    try:
        # What is typed before the engine has joined the two terminals can be lost.
        type_line(":", tries=30, seconds=2)
        at_first = os.fsdecode(screen.before or "")
        type_line(f"[ -t 0 ] && [ -t 1 ] && {batch.command}", tries=1, seconds=60)
        said = os.fsdecode(screen.before or "")
        type_line('read -r stat </proc/self/stat; echo "stat ${stat##*) }"', tries=1, seconds=60)
        if stat := re.search(r"stat \w \d+ \d+ (\d+) (\d+) ", os.fsdecode(screen.before or "")):
            claimed = sys.platform != "linux" or os.tcgetpgrp(ours) > 0
            seen = OnTerminal(claimed, int(stat[2]) == number, int(stat[1]) == 0)
        screen.sendline("exit")
    except OSError as error:
        said = f"the terminal closed ({error.strerror})"
    finally:
        if not _exits(process):
            process.kill()
            process.wait()
        screen.close()
    try:
        _wait_for(None if sandbox.way_in.terminal_last else sandbox.shell, batch, said, seconds=0)
    except Blocked:
        terminal.explain(f"{at_first}\n{said}")
        raise
    return seen


def _exits(process: subprocess.Popen[bytes]) -> bool:
    """A client that is killed at once may not yet have passed `exit` on to its shell."""
    try:
        process.wait(timeout=0.05)
    except subprocess.TimeoutExpired:
        return False
    return True


def _wait_for(shell: Shell | None, batch: Batch, said: str, seconds: float) -> None:
    # Even with nothing to wait for, a folder that is shared with a virtual machine can lag.
    deadline = time.monotonic() + timeout(seconds + 2)
    pause = 0.005
    while not batch.finished():
        if shell:
            shell.greet()  # No result will come from a sandbox that has ended.
        if time.monotonic() > deadline:
            raise Blocked(f"its steps did not run to their end: {last_words(said)}", _AGAIN)
        time.sleep(pause := min(pause * 1.3, 0.5))


#: In the order in which they are begun: the last keeps the sandbox's shell until it is done.
DRIVERS: Mapping[Route, Callable[[Sandbox, Batch], OnTerminal | None]] = {
    SUBPROCESS: by_subprocess,
    PTY: _by_pty,
    SHELL: _by_shell,
}
