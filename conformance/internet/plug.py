"""The host's end of plug.pl, which holds one network namespace."""

import os
import queue
import struct
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.internet import netlink

PROGRAM = Path(__file__).with_name("plug.pl").read_text()
NO_TUN = "load the module (sudo modprobe tun), and open it to all: sudo chmod 666 /dev/net/tun"
_HEAD = struct.Struct("!cBI")
#: For one message, and for the frames that wait to go in.
_LARGEST, _MOST_WAITING = 2 * 1024 * 1024, 32 * 1024 * 1024
_AGAIN = "run it again; if this stays, run `conformance doctor`"


class Plug:
    """Carries one namespace's frames, and asks its kernel."""

    def __init__(self, command: Sequence[str], on_frame: Callable[[int, bytes], None]) -> None:
        """`command` runs PROGRAM. `on_frame` is given each frame, after its card's number."""
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        self._on_frame = on_frame
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._outbox, self._is_closed = bytearray(), False
        self._waiting, self._turn = threading.Condition(), threading.Lock()
        #: Whether a frame found no room on its way in.
        self.has_overflowed = False
        self._reading = background(self._read)
        self._reading.add_done_callback(lambda _: self._answers.put(None))
        background(self._write)

    def send(self, card: int, frame: bytes) -> None:
        """Queues a frame for a card."""
        if len(self._outbox) > _MOST_WAITING:
            self.has_overflowed = True
        else:
            self._tell(b"F", card, frame)

    def make_tap(self, name: str) -> None:
        """Makes the next card."""
        self._ask(b"T", name.encode())

    def drain(self) -> None:
        """Returns once every frame that was queued, in either direction, has been passed on."""
        self._ask(b"S", b"")

    def read(self, path: str) -> str:
        """Reads a file or a link as the namespace's holder sees it."""
        return self._ask(b"R", path.encode()).decode(errors="replace")

    def ask_kernel(self, request: bytes) -> list[bytes]:
        """Makes a netlink request. Raises OSError if it is refused."""
        return netlink.read(self._ask(b"N", request))

    def links(self) -> list[netlink.Link]:
        """Lists the namespace's interfaces. Nothing is sent for this."""
        return list(netlink.links_in(self.ask_kernel(netlink.list_links())))

    def close(self) -> None:
        """Ends its input, and so the plug, whose cards go with it."""
        with self._waiting:
            self._is_closed = True
            self._waiting.notify()

    def wait(self) -> None:
        """Waits for a closed plug's host command to end, and ends it if it does not."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout(5))
        self.process.kill()
        self.process.wait()

    def _tell(self, kind: bytes, card: int, body: bytes) -> None:
        with self._waiting:
            self._outbox += _HEAD.pack(kind, card, len(body)) + body
            self._waiting.notify()

    def _ask(self, kind: bytes, body: bytes) -> bytes:
        with self._turn:
            self._tell(kind, 0, body)
            try:
                answer = self._answers.get(timeout=timeout(60))
            except queue.Empty:
                self._answers.put(None)
                raise Blocked("the simulated internet's link does not answer", _AGAIN) from None
            if answer is None:
                self._answers.put(None)
                raise self._ended()
            return answer

    def _ended(self) -> Blocked:
        if self._reading.done() and (error := self._reading.exception()):
            return Blocked(f"the simulated internet crashed: {error!r}", "please report this")
        assert self.process.stderr
        self.process.kill()
        os.set_blocking(self.process.stderr.fileno(), False)
        said = last_words((self.process.stderr.read(4096) or b"").decode(errors="replace"))
        fix = NO_TUN if "/dev/net/tun" in said else _AGAIN
        return Blocked(f"the simulated internet's link ended: {said}", fix)

    def _read(self) -> None:
        assert self.process.stdout
        inbox = b""
        with self.process.stdout as pipe:
            while chunk := pipe.read(1 << 16):
                inbox, at = inbox + chunk, 0
                while len(inbox) - at >= _HEAD.size:
                    kind, card, length = _HEAD.unpack_from(inbox, at)
                    if length > _LARGEST:
                        return
                    if (end := at + _HEAD.size + length) > len(inbox):
                        break
                    body, at = inbox[at + _HEAD.size : end], end
                    self._on_frame(card, body) if kind == b"F" else self._answers.put(body)
                inbox = inbox[at:]

    def _write(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:
            while True:
                with self._waiting:
                    self._waiting.wait_for(lambda: self._outbox or self._is_closed)
                    unsent, self._outbox = memoryview(self._outbox), bytearray()
                if self._is_closed:
                    return
                while unsent:
                    unsent = unsent[os.write(pipe.fileno(), unsent) :]
