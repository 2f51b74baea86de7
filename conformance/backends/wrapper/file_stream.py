"""A stream over two plain files in the workspace, for a runtime that has no FIFOs."""

import os
import select
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from conformance.base.background import background
from conformance.model.layout import Place
from conformance.sandbox.interface import Stream
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

#: Tells a command the stem of the files. Only the relay for Node knows it.
VARIABLE = "CONFORMANCE_STREAM_FILES"
_PAUSE = 0.02


@contextmanager
def over_files(shell: Shell, place: Place, command: Sequence[str]) -> Iterator[Stream]:
    """Starts a command that follows `place`/in, and appends to `place`/out."""
    script = f"{VARIABLE}={shlex.quote(place.inside)} {shlex.join(command)}\n"
    watch.plant(place.host, {"in": "", "out": "", "start.sh": script})
    with ExitStack() as stack:

        def kept(end: int, mode: str) -> IO[bytes]:
            return stack.enter_context(open(end, mode, 0))

        with watch.opened(place.host) as folder:
            sent = kept(os.open("in", os.O_WRONLY | os.O_NOFOLLOW, dir_fd=folder), "wb")
            heard = kept(os.open("out", os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb")
        (taken, given), (output, passed) = os.pipe(), os.pipe()
        ours, stop = Stream(kept(passed, "wb"), kept(taken, "rb")), threading.Event()
        stack.callback(background(_carry, ours, sent, heard, stop).exception)
        stack.callback(stop.set)
        theirs = Stream(kept(given, "wb"), kept(output, "rb"))
        shell.run(f"sh {shlex.quote(f'{place.inside}/start.sh')} </dev/null >/dev/null 2>&1 &")
        yield theirs


def _carry(ours: Stream, sent: IO[bytes], heard: IO[bytes], stop: threading.Event) -> None:
    with suppress(OSError):
        while not stop.is_set():
            if select.select([ours.output], [], [], _PAUSE)[0]:
                sent.write(ours.output.read(1 << 16))
            ours.input.write(heard.read(1 << 16))
