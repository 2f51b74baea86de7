"""Talks through plain files in the workspace, to a runtime that has no FIFOs."""

import itertools
import json
import os
import select
import shlex
import threading
from binascii import hexlify, unhexlify
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from conformance.base.background import background
from conformance.model.layout import Place
from conformance.sandbox.interface import Stream
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

#: Tells a command the folder of the files. Only the relay for Node knows it.
VARIABLE = "CONFORMANCE_STREAM_FILES"
_PAUSE = 0.02


def starter_for(name: str) -> tuple[str, ...]:
    """Gives the command for a shell that runs what is posted in this folder of the workspace."""
    program, script = (Path(__file__).with_name(f"starter.{e}").read_text() for e in ("mjs", "sh"))
    return "node", "-e", f"{program}\nserve({json.dumps(name)}, {json.dumps(script)});"


def posting_to(folder: Path) -> Callable[[str], None]:
    """Makes a folder, and gives what posts a script there for starter.sh."""
    watch.plant(folder, {"starts": ""})
    numbers = itertools.count()
    return lambda script: watch.plant(folder / str(next(numbers)), {"script": script, "ready": ""})


@contextmanager
def over_files(shell: Shell, place: Place, command: Sequence[str]) -> Iterator[Stream]:
    """Starts a command that follows `place`/in, and appends to `place`/out, both in hex."""
    watch.plant(place.host, {"in": "", "out": ""})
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
        inside = shlex.quote(place.inside)
        shell.run(f"export {VARIABLE}={inside}; start_apart {inside} {shlex.join(command)}")
        yield theirs


def _carry(ours: Stream, sent: IO[bytes], heard: IO[bytes], stop: threading.Event) -> None:
    unread = b""
    with suppress(OSError, ValueError):
        while not stop.is_set():
            if select.select([ours.output], [], [], _PAUSE)[0]:
                sent.write(hexlify(ours.output.read(1 << 16)))
            unread += heard.read(1 << 16)
            whole = len(unread) - len(unread) % 2
            ours.input.write(unhexlify(unread[:whole]))
            unread = unread[whole:]
