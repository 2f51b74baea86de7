"""HTTP as the engines speak it: requests, JSON replies, and connections that become streams."""

import json
import re
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote

import h11

API_VERSION = "1.47"
MAX_JSON_BYTES = 4 << 20
MAX_BODY_BYTES = 512 << 20

_CHUNK = 1 << 16
_TARGET = re.compile(r"(?:\w+://[^/]*)?(?:/v([0-9.]{1,20})[^/]*)?(/libpod(?=/))?([^?]*)\??(.*)")
_HEADERS = (("Api-Version", API_VERSION), ("Libpod-API-Version", "4.9.0"), ("Ostype", "linux"))


class Unspelled(Exception):
    """A request for which there is no command line. The message says why, and quotes no value."""


class Refused(Exception):
    """The engine's own refusal of a request, which the client gets with an HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Exchange:
    """One request, whose body is read on demand, and the means to reply to it."""

    def __init__(self, peer: socket.socket, http: h11.Connection, request: h11.Request) -> None:
        self._peer, self._http = peer, http
        self._upgrades = any(name == b"upgrade" for name, _ in request.headers)
        self._is_stream = False
        target = _TARGET.fullmatch(request.target.decode("latin-1"))
        version, libpod, path, query = target.groups("") if target else ("",) * 4
        self.method = request.method.decode()
        #: Without the version, and without Podman's prefix.
        self.path = unquote(path)
        self.version = tuple(map(int, re.findall("[0-9]+", version or API_VERSION)))
        self.engine = "podman" if libpod else "docker"
        self._query = parse_qsl(query)

    def values(self, name: str) -> list[str]:
        """Gives each value that the query has for a name."""
        return [value for key, value in self._query if key == name]

    def value(self, name: str) -> str:
        """Gives the first of them, or nothing."""
        return next(iter(self.values(name)), "")

    def is_on(self, name: str) -> bool:
        """Reads a switch of the query."""
        return self.value(name).lower() not in ("", "0", "no", "false", "none")

    def body(self, limit: int = MAX_BODY_BYTES) -> Iterator[bytes]:
        """Yields what is left of the body. Raises Unspelled past `limit` bytes."""
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        size = 0
        while self._http.their_state is h11.SEND_BODY:
            if isinstance(event := _next_event(self._peer, self._http), h11.Data):
                if (size := size + len(event.data)) > limit:
                    raise Unspelled(f"its body is larger than the limit of {limit >> 20} MiB")
                yield bytes(event.data)

    def text(self) -> bytes:
        """Reads the body to the end of its JSON. A client may keep it open for standard input."""
        text = b""
        for count, chunk in enumerate(self.body(MAX_JSON_BYTES)):
            text += chunk
            with suppress(ValueError, RecursionError):
                if count < 8 and isinstance(json.loads(text), dict):
                    break
        return text

    def reply(self, status: int, content: object = None, *headers: tuple[str, str]) -> None:
        """Sends a whole response: a string as it is, and other content as JSON."""
        text = "" if content is None else content
        data = (text if isinstance(text, str) else json.dumps(text) + "\n").encode()
        kind = "text/plain" if isinstance(text, str) else "application/json"
        self.begin(status, kind, ("Content-Length", str(len(data))), *headers)
        self.write(b"" if self.method == "HEAD" else data)

    def begin(self, status: int, kind: str, *headers: tuple[str, str]) -> None:
        """Sends the head of a response, whose body `write` then sends."""
        fields = [*_HEADERS, ("Content-Type", kind), *headers]
        reason = HTTPStatus(status).phrase
        self._send(h11.Response(status_code=status, headers=fields, reason=reason))

    def take_over(self, on_terminal: bool) -> None:
        """Turns the connection into a container's stream, which ends when it is closed."""
        status = (
            "101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp" if self._upgrades else "200 OK"
        )
        kind = f"application/vnd.docker.{'raw' if on_terminal else 'multiplexed'}-stream"
        self._is_stream = True
        self._peer.sendall(f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n\r\n".encode())

    def write(self, data: bytes) -> None:
        """Sends more of the response's body, or of the stream."""
        if data and self._is_stream:
            # docker-py loses whatever arrives together with the head.
            time.sleep(0.01)
            self._peer.sendall(data)
        elif data:
            self._send(h11.Data(data=data))

    def fail(self, status: int, message: str) -> None:
        """Sends an error, unless a response has already begun."""
        if not self._is_stream and self._http.our_state is h11.SEND_RESPONSE:
            self.reply(status, {"message": message, "cause": message, "response": status})

    def finish(self) -> None:
        """Ends the response, and reads what the client still sends, so that no pipe breaks."""
        if self._is_stream:
            self._peer.shutdown(socket.SHUT_WR)
            for _ in range(MAX_BODY_BYTES // _CHUNK):
                if not self._peer.recv(_CHUNK):
                    break
        else:
            self._send(h11.EndOfMessage())
            for _chunk in self.body():
                pass

    def _send(self, event: h11.Event) -> None:
        self._peer.sendall(self._http.send(event) or b"")


def exchanges(peer: socket.socket) -> Iterator[Exchange]:
    """Yields each request on a connection. Raises h11.ProtocolError for what is not HTTP."""
    http = h11.Connection(h11.SERVER, max_incomplete_event_size=1 << 20)
    while isinstance(request := _next_event(peer, http), h11.Request):
        yield Exchange(peer, http, request)
        if (http.our_state, http.their_state) != (h11.DONE, h11.DONE):
            return
        http.start_next_cycle()


def _next_event(peer: socket.socket, http: h11.Connection) -> object:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(peer.recv(_CHUNK))
    return event
