"""An HTTP server on the host, which the sandbox reaches on its own loopback.

A relay inside prints its port, then exchanges frames: a connection's number, a length, and that
many bytes. An empty frame from it says that the connection closed. A frame to it is a whole
response, after which it closes the connection.
"""

import os
import re
import select
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import h11

from conformance.agents.programs import source
from conformance.agents.wires.model import Response
from conformance.base.errors import Blocked
from conformance.base.remedy import Change, Remedy
from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.sandbox.interface import Sandbox, Stream

HEAD = struct.Struct("!II")
FRAME_LIMIT = 1024 * 1024
#: For all unfinished requests together, and for all unsent responses.
BUFFER_LIMIT = 16 * 1024 * 1024
CONNECTION_LIMIT = 256
_RERUN = "check that nothing in the sandbox stops other processes or floods their ports"


@dataclass(frozen=True)
class Posted:
    """A whole HTTP request."""

    connection: int
    path: str
    #: Their names, in lower case.
    headers: frozenset[str]
    body: bytes


@dataclass
class _Connection:
    parser: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    path: str = ""
    headers: frozenset[str] = frozenset()
    body: bytearray = field(default_factory=bytearray)
    received: int = 0


class Relay:
    """The host's end of the relay. It never waits longer than asked, whatever the other does."""

    def __init__(self, stream: Stream) -> None:
        self._input, self._output = stream.input.fileno(), stream.output.fileno()
        os.set_blocking(self._input, False)
        self._inbox, self._outbox = bytearray(), bytearray()
        self._connections: dict[int, _Connection] = {}
        self.port = self._await_port()

    def receive(self, timeout: float) -> Iterator[Posted]:
        """Sends queued responses and yields whole requests, waiting at most `timeout` seconds."""
        yield from self._unpack()
        self._exchange(timeout)
        yield from self._unpack()

    def respond(self, connection: int, response: Response) -> None:
        """Queues the response to a connection's request. The next `receive` starts to send it."""
        body = response.body
        head = (
            f"HTTP/1.1 {response.status} Scripted\r\nContent-Type: {response.kind}\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        ).encode()
        self._outbox += HEAD.pack(connection, len(head) + len(body)) + head + body
        self._connections.pop(connection, None)

    def _await_port(self) -> int:
        deadline = time.monotonic() + timeout(25)
        while not (found := re.search(rb"relay on port (\d{1,5})\n", self._inbox)):
            if time.monotonic() > deadline:
                raise self._stopped("did not start in time")
            del self._inbox[:-4096]
            self._exchange(0.1)
        port = int(found[1])
        self._inbox = self._inbox[found.end() :]
        return port

    def _exchange(self, timeout: float) -> None:
        waiting = select.poll()
        waiting.register(self._output, select.POLLIN)
        if self._outbox:
            waiting.register(self._input, select.POLLOUT)
        ready = dict(waiting.poll(timeout * 1000))
        try:
            if self._input in ready:
                del self._outbox[: os.write(self._input, self._outbox)]
        except BlockingIOError:
            pass
        except OSError:
            raise self._stopped("ended") from None
        if self._output in ready:
            if not (data := os.read(self._output, 1 << 16)):
                raise self._stopped("ended")
            self._inbox += data

    def _unpack(self) -> Iterator[Posted]:
        while len(self._inbox) >= HEAD.size:
            number, size = HEAD.unpack_from(self._inbox)
            if size > FRAME_LIMIT:
                raise Blocked("the relay to the scripted model sent nonsense", _RERUN)
            if len(self._inbox) < HEAD.size + size:
                return
            data = bytes(self._inbox[HEAD.size : HEAD.size + size])
            del self._inbox[: HEAD.size + size]
            if not data:
                self._connections.pop(number, None)
            elif posted := self._parse(number, data):
                yield posted

    def _parse(self, number: int, data: bytes) -> Posted | None:
        connection = self._connections.setdefault(number, _Connection())
        connection.received += len(data)
        held = len(self._outbox) + sum(each.received for each in self._connections.values())
        if held > BUFFER_LIMIT or len(self._connections) > CONNECTION_LIMIT:
            raise Blocked("the scripted model was flooded with requests", _RERUN)
        connection.parser.receive_data(data)
        try:
            while isinstance(event := connection.parser.next_event(), h11.Event):
                if isinstance(event, h11.Request):
                    connection.path = event.target.decode(errors="replace")
                    connection.headers = frozenset(name.decode() for name, _ in event.headers)
                elif isinstance(event, h11.Data):
                    connection.body += event.data
                else:
                    body = bytes(connection.body)
                    return Posted(number, connection.path, connection.headers, body)
        except h11.RemoteProtocolError:
            self.respond(number, Response(b"{}", status=400))
        return None

    def _stopped(self, how: str) -> Blocked:
        said = f": {last_words(self._inbox.decode(errors='replace'))}" if self._inbox else ""
        return Blocked(
            f"the relay to the scripted model {how}{said}",
            "check that the sandbox has a loopback interface, and processes and memory to spare",
        )


@contextmanager
def open_relay(sandbox: Sandbox, programs: Mapping[str, str]) -> Iterator[Relay]:
    """Runs the relay in the sandbox, and yields our end. Raises Blocked if nothing can run it."""
    # Perl comes first: it starts at once, and takes one pid where node's threads take seven.
    if "perl" in programs:
        command = [programs["perl"], "-e", source("relay.pl")]
    elif "node" in programs:
        command = [programs["node"], "--input-type=module", "-e", source("relay.mjs")]
    elif "python3" in programs:
        # Isolated, or a socket.py in the working folder would be imported.
        command = [programs["python3"], "-I", "-S", "-c", source("relay.py")]
    else:
        raise Blocked(
            "the image has no perl, node or python3 to carry requests to the scripted model",
            Remedy(
                Change.ADD_PROGRAMS,
                "one of them (Debian's perl-base is enough)",
                otherwise="pass --agent none",
            ),
        )
    with sandbox.stream(command) as stream:
        yield Relay(stream)
