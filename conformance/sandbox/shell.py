"""One long-lived shell in a sandbox, which serves many commands."""

import os
import re
import secrets
import selectors
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from conformance.base import timeouts
from conformance.base.errors import Blocked
from conformance.base.remedy import Change, Remedy
from conformance.base.text import last_words

OUTPUT_LIMIT = 16 * 1024 * 1024
FORK_REFUSED = re.compile(r"can(no|')t fork|fork: ", re.IGNORECASE)
_NO_ROOM = (
    "its process limit was used up: raise it, or run again when less is running. An nproc limit "
    "can count every process that the same uid has on the machine, in other containers too"
)


class ShellGone(Blocked):
    """The shell ended, fell silent or flooded. A command that merely failed is an Output."""


@dataclass(frozen=True)
class Output:
    """The exit status of a command inside, and what it printed."""

    status: int
    #: Standard output and standard error together.
    text: str


@dataclass(frozen=True)
class Pipes:
    """Unbuffered ends of FIFOs that the shell opens by name, where no standard input reaches it."""

    input: IO[bytes]
    output: IO[bytes]
    #: The host command writes here too, so that its last words are heard, and its end is seen.
    their_output: IO[bytes]


class Shell:
    """Talks to the `sh` at the other end of a host command, such as `docker start -ai`.

    Threads may share it: their commands take turns.
    """

    def __init__(
        self,
        command: Sequence[str],
        cwd: Path | None = None,
        environment: Mapping[str, str] | None = None,
        pipes: Pipes | None = None,
        *,
        post: Callable[[str], None] | None = None,
    ) -> None:
        """`post` hands each script over in place of the input, for a shell in an emulator.

        The emulator's own log is then dropped, and each script is given ten times as long."""
        self._post, self.is_emulated = post, post is not None
        self.slowness = 10 if post else 1
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL if pipes else subprocess.PIPE,
            stdout=pipes.their_output if pipes else subprocess.PIPE,
            stderr=subprocess.DEVNULL if post else subprocess.STDOUT,
            bufsize=0,
            cwd=cwd,
            env=environment,
        )
        if pipes:
            pipes.their_output.close()
            self._input, self._output = pipes.input, pipes.output
        else:
            assert self.process.stdin and self.process.stdout
            self._input, self._output = self.process.stdin, self.process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._turn = threading.Lock()
        self._gone: ShellGone | None = None

    def greet(self, timeout: float = 60) -> None:
        """Waits until a real shell answers, and drops whatever was printed before it."""
        self._exchange("umask 0", timeout)

    def hear(self, words: str, timeout: float, *, after: str = "") -> str:
        """Sends a few bytes, closes the input, and gives what is printed before the words."""
        self._send(after.encode())
        self._input.close()
        return os.fsdecode(self._converse(b"", words.encode(), timeouts.timeout(timeout)))

    def run(self, script: str, timeout: float = 30) -> Output:
        """Runs a script in a subshell. What it leaves running must redirect its own output."""
        return self._exchange(f"(eval {shlex.quote(script)}) </dev/null 2>&1", timeout)

    def define(self, script: str) -> None:
        """Gives the shell functions, which every later script can call."""
        self._exchange(script, 30)

    def ask(self, script: str) -> Output:
        """Runs built-in commands in the shell itself, which works when no pid is left."""
        return self._exchange(script, 30)

    def put(self, path: str, text: str) -> None:
        """Writes a text file inside, with any folders that it needs."""
        folder, file = shlex.quote(path.rpartition("/")[0] or "/"), shlex.quote(path)
        done = self.run(
            f"{{ [ -d {folder} ] || mkdir -p {folder}; }} && printf %s {shlex.quote(text)} >{file}"
        )
        if done.status != 0:
            raise Blocked(
                f"cannot write {path} in the sandbox: {last_words(done.text)}",
                Remedy(Change.ADD_SCRATCH),
            )

    def close(self) -> None:
        """Kills the host command and closes its pipes. Any later script raises ShellGone."""
        with suppress(OSError):
            self.process.kill()
        self.process.wait()
        with self._turn:
            self._gone = self._gone or ShellGone("the sandbox was closed", "run it again")
            self._input.close()
            self._output.close()

    def _exchange(self, script: str, timeout: float) -> Output:
        # The marker is computed inside, so that a program that echoes its input cannot give it.
        left, right = secrets.randbelow(10**9), secrets.randbelow(10**9)
        request = f"{script}\nprintf '\\n%s end-%s\\n' $? $(({left} + {right}))\n"
        with self._turn:
            if self._gone:
                raise self._gone
            try:
                seconds = timeouts.timeout(timeout * self.slowness)
                if self._post:
                    self._post(request)
                    request = ""
                reply = self._converse(os.fsencode(request), b" end-%d\n" % (left + right), seconds)
            except ShellGone as gone:
                self._gone = gone
                raise
        text, _, status = os.fsdecode(reply).rpartition("\n")
        return Output(int(status) if status.isdecimal() else 255, text)

    def _converse(self, request: bytes, marker: bytes, timeout: float) -> bytes:
        reply = bytearray()
        deadline = time.monotonic() + timeout
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            if request:
                selector.register(self._input, selectors.EVENT_WRITE)
            while (left := deadline - time.monotonic()) > 0:
                for ready, _ in selector.select(left):
                    if ready.fileobj is self._input:
                        request = self._send(request)
                        if not request:
                            selector.unregister(self._input)
                        continue
                    chunk = os.read(ready.fd, 1 << 16)
                    if not chunk:
                        raise _gone("ended", reply)
                    reply += chunk
                    end = reply.find(marker, max(0, len(reply) - len(chunk) - len(marker)))
                    if end >= 0:
                        return bytes(reply[:end])
                    if len(reply) > OUTPUT_LIMIT:
                        raise _gone("flooded its output", reply)
        raise _gone(f"gave no answer within {timeout:g} seconds", reply)

    def _send(self, request: bytes) -> bytes:
        """What is still to be sent."""
        try:
            return request[os.write(self._input.fileno(), request) :]
        except BlockingIOError:
            return request
        except BrokenPipeError:
            return b""


def _gone(how: str, reply: bytearray) -> ShellGone:
    said = last_words(reply[-2000:].decode(errors="replace"))
    fix = "check that the launch starts by hand and that nothing stops it, then run again"
    # A user who is over nproc already is refused the shell's own exec, with EAGAIN.
    if FORK_REFUSED.search(said) or "resource temporarily unavailable" in said.lower():
        fix = _NO_ROOM
    return ShellGone(f"the sandbox's shell {how}: {said}", fix)
