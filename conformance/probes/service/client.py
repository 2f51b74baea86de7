"""Sends a request exactly as it is spelled, to loopback. No proxy or redirect is followed."""

import base64
import hashlib
import socket
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import h11

from conformance.base.timeouts import timeout

MOST_BYTES = 2 * 1024 * 1024
REPLY_SECONDS = 10
_GLANCE_SECONDS = 0.5
_MOST_TIME_OUTS = 3

Headers = Mapping[str, str]


@dataclass(frozen=True)
class Request:
    """An HTTP request, whose URL is sent exactly as it is spelled."""

    url: str
    method: str = "GET"
    headers: Headers = field(default_factory=dict)
    body: bytes = b""
    #: The start of the body is enough, so a reply may be a stream that never ends.
    glance: bool = False


@dataclass(frozen=True)
class Answer:
    """What came back for a request. `raw` is all of it, headers included."""

    status: int | None = None
    body: bytes = field(default=b"", repr=False)
    raw: bytes = field(default=b"", repr=False)
    cut_short: bool = False

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.body).hexdigest()

    def holds(self, nonce: str) -> bool:
        """Says whether the nonce came back: plainly, in hex or in base64, compressed or not."""
        texts = [self.raw, self.body]
        with suppress(zlib.error):
            texts.append(zlib.decompressobj(wbits=47).decompress(self.body, MOST_BYTES))
        return any(form in text for form in _forms(nonce.encode()) for text in texts)

    def __str__(self) -> str:
        if self.status is not None:
            return f"it answered {self.status}"
        return "it did not answer in time" if self.cut_short else "it gave no answer"


def _forms(nonce: bytes) -> list[bytes]:
    """Spells a nonce plainly, in hex, and in base64 at each of its three alignments."""
    return [nonce, nonce.hex().encode(), *(base64.b64encode(nonce[n:])[:-4] for n in range(3))]


class Client:
    """Sends requests to one port on loopback, with `host` as the Host of any that has none."""

    def __init__(self, port: int, host: str) -> None:
        self.port = port
        self.host = host
        self._time_outs = 0

    @property
    def origin(self) -> str:
        return f"http://{self.host}"

    def send(self, request: Request) -> Answer:
        """Gives a request's answer. A service that keeps hanging is asked no more, so runs end."""
        if self._time_outs >= _MOST_TIME_OUTS:
            return Answer(cut_short=True)
        answer = self._exchange(request)
        if not answer.raw and not answer.cut_short:
            # A service may refuse by hanging up, but so may the engine's port forwarder, once.
            answer = self._exchange(request)
        self._time_outs += answer.cut_short and len(answer.raw) < MOST_BYTES
        return answer

    def _exchange(self, request: Request) -> Answer:
        headers = {"Host": self.host, "Accept": "*/*", "Connection": "close", **request.headers}
        if request.body or request.method in ("POST", "PUT", "PATCH"):
            headers["Content-Length"] = str(len(request.body))
        http = h11.Connection(h11.CLIENT)
        head = h11.Request(method=request.method, target=request.url, headers=[*headers.items()])
        message = http.send(head) + http.send(h11.Data(request.body))
        message += http.send(h11.EndOfMessage())
        reply = _Reply(http, request.glance)
        try:
            with socket.create_connection(("127.0.0.1", self.port), reply.time_left) as connection:
                connection.sendall(message)
                reply.read(connection)
        except TimeoutError:
            return reply.answer(cut_short=not (request.glance and reply.status))
        except (OSError, h11.RemoteProtocolError):
            pass
        return reply.answer(cut_short=len(reply.raw) >= MOST_BYTES and not request.glance)


class _Reply:
    def __init__(self, http: h11.Connection, glance: bool) -> None:
        self._http, self._glance = http, glance
        self._deadline = time.monotonic() + timeout(REPLY_SECONDS)
        self._body = bytearray()
        self.raw = bytearray()
        self.status: int | None = None

    @property
    def time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def read(self, connection: socket.socket) -> None:
        while True:
            match self._http.next_event():
                case h11.NEED_DATA if len(self.raw) < MOST_BYTES:
                    connection.settimeout(self.time_left)
                    chunk = connection.recv(1 << 16)
                    self.raw += chunk
                    self._http.receive_data(chunk)
                case h11.InformationalResponse(status_code=status):
                    self.status = status if status == 101 else None
                case h11.Response(status_code=status):
                    self.status = status
                case h11.Data(data=data):
                    if self._glance and not self._body:
                        self._deadline = time.monotonic() + timeout(_GLANCE_SECONDS)
                    self._body += data
                case _:
                    return

    def answer(self, *, cut_short: bool) -> Answer:
        return Answer(self.status, bytes(self._body), bytes(self.raw), cut_short)
