"""Runs a launcher on a terminal of ours, until it ends, asks a question or runs out of time."""

import os
import re
import signal
import termios
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pexpect

from conformance.base.text import without_escapes
from conformance.base.timeouts import timeout

#: Seconds: in all; with neither output nor a call; and after a launch, for what follows it.
LIMIT, QUIET, AFTER_A_LAUNCH = 60, 15, 10
_KEPT, _PAUSE = 16_000, 0.3
_PROMPT = re.compile(r"(\?|\by(es)?/no?\b|\[y\])[^\n]{0,40}\s*\Z|[:>]\s?\Z(?<!\n)", re.IGNORECASE)


@dataclass(frozen=True)
class Ending:
    """How a launcher's run ended. With no status, we ended it."""

    status: int | None
    asks: bool
    output: str
    #: The clock at its last output.
    spoke: float


def run_on_terminal(
    command: Sequence[str],
    environ: Mapping[str, str],
    typed: str,
    moments: Callable[[], tuple[float, float]],
) -> Ending:
    """Runs the command and types a line of `typed` at each pause. It ends all that it started.

    `moments` gives the clock at its last call of an engine, and at its last launch or else 0."""
    child: Any = pexpect.spawn(
        command[0], list(command[1:]), env=dict(environ), dimensions=(40, 200), use_poll=True
    )
    child.ptyproc.delayafterclose = 0.001
    output, started = b"", time.monotonic()
    spoke, answered, asks = started, started, False
    answers = typed.replace("\r\n", "\r").replace("\n", "\r").splitlines(keepends=True)
    try:
        while not asks:
            try:
                output = (output + child.read_nonblocking(_KEPT, 0.05))[-_KEPT:]
                spoke = time.monotonic()
            except pexpect.EOF:
                if not child.isalive():
                    break
                time.sleep(0.002)
            except pexpect.TIMEOUT:
                pass
            now, (called, launched) = time.monotonic(), moments()
            quiet = now - max(spoke, called, answered)
            # A menu that reads single keys would swallow the answers to later ones.
            if answers and quiet > _PAUSE and _may_ask(child, quiet, output):
                os.write(child.child_fd, answers.pop(0).encode())
                answered = now
            elif quiet > timeout(0.5):
                waits = _reads_a_line(child) or (quiet > timeout(4) and _reads_keys(child))
                asks = waits and not answers
            is_late = launched > started and now - launched > timeout(AFTER_A_LAUNCH)
            if is_late or quiet > timeout(QUIET) or now - started > timeout(LIMIT):
                asks = quiet > 1 and _ends_in_a_prompt(output)
                break
        ended = not child.isalive()
        status = child.exitstatus if child.signalstatus is None else 128 + child.signalstatus
        return Ending(status if ended else None, asks, _text(output), spoke)
    finally:
        _end_all(child.pid)
        child.close(force=True)


def _text(output: bytes) -> str:
    return without_escapes(output.decode(errors="replace")).replace("\r\n", "\n")


def _session(leader: int) -> Iterator[int]:
    """The processes in the session that the launcher leads, where /proc tells."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(folder.name)) == leader:
                yield int(folder.name)


def _may_ask(child: Any, quiet: float, output: bytes) -> bool:
    seems_to = quiet > timeout(3) or (quiet > 1 and _ends_in_a_prompt(output))
    return seems_to or _reads_keys(child) or _reads_a_line(child)


def _ends_in_a_prompt(output: bytes) -> bool:
    return bool(_PROMPT.search(_text(output)[-200:]))


def _reads_a_line(child: Any) -> bool:
    """Whether a process sleeps in a read of the terminal, as a shell does."""
    for pid in _session(child.pid):
        with suppress(OSError):
            if Path(f"/proc/{pid}/wchan").read_text() in ("wait_woken", "n_tty_read"):
                return True
    return False


def _reads_keys(child: Any) -> bool:
    """Whether line editing is off. Node's prompts only poll, and show themselves so."""
    with suppress(termios.error):
        return not termios.tcgetattr(child.child_fd)[3] & termios.ICANON
    return False


def _end_all(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    for pid in _session(leader):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
