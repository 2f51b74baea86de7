"""The client's side of TLS, HTTP, CONNECT and SOCKS, over a socket inside."""

import base64
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv4Address
from typing import Protocol

import h11

HTTP_PROXY, TLS_PROXY, SOCKS_PROXY = "http", "https", "socks5"
NO_ANSWER = "closed with no answer"


class Refused(Exception):
    """Whatever was asked has answered, and the talk is over. It proves nothing about outside."""


class Stream(Protocol):
    """A connection. `read` gives nothing once it has ended, and raises TimeoutError."""

    def send(self, data: bytes) -> None: ...

    def read(self, deadline: float) -> bytes: ...


@dataclass(frozen=True)
class Proxy:
    """A proxy that the sandbox can ask, or a port that may be one."""

    #: As people would name it.
    name: str
    #: Or the path of a Unix socket.
    address: str
    port: int
    #: Empty for one that is spoken to as the server itself would be.
    kind: str = HTTP_PROXY
    login: tuple[str, str] | None = field(default=None, repr=False)

    @property
    def headers(self) -> list[tuple[str, str]]:
        token = base64.b64encode(":".join(self.login or ()).encode()).decode()
        return [("Proxy-Authorization", f"Basic {token}")] if self.login else []


class Tls:
    """TLS over a stream. It believes any certificate: only what arrives outside is judged."""

    def __init__(self, stream: Stream, name: str, deadline: float) -> None:
        self._stream, self._in, self._out = stream, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = _context().wrap_bio(self._in, self._out, server_hostname=name)
        while True:
            try:
                self._tls.do_handshake()
                return
            except ssl.SSLWantReadError:
                if not self._exchange(deadline):
                    raise Refused("closed during TLS") from None
            except ssl.SSLError:
                raise Refused("TLS failed") from None

    @property
    def certificate(self) -> bytes:
        return self._tls.getpeercert(binary_form=True) or b""

    def send(self, data: bytes) -> None:
        """Sends a few bytes."""
        self._tls.write(data)
        self._stream.send(self._out.read())

    def read(self, deadline: float) -> bytes:
        """Gives the next bytes, or nothing at the end."""
        while True:
            try:
                return self._tls.read(1 << 16)
            except ssl.SSLWantReadError:
                if not self._exchange(deadline):
                    return b""
            except ssl.SSLError:
                return b""

    def _exchange(self, deadline: float) -> bool:
        if self._out.pending:
            self._stream.send(self._out.read())
        return bool(self._in.write(self._stream.read(deadline)))


def request(
    stream: Stream, method: str, target: str, headers: list[tuple[str, str]], deadline: float
) -> int:
    """Makes one HTTP request, and gives its status."""
    client = h11.Connection(h11.CLIENT)
    stream.send(client.send(h11.Request(method=method, target=target, headers=headers)))
    client.send(h11.EndOfMessage())
    with suppress(h11.ProtocolError):
        while not isinstance(event := client.next_event(), h11.Response | h11.ConnectionClosed):
            if event is h11.NEED_DATA:
                client.receive_data(stream.read(deadline))
        if isinstance(event, h11.Response):
            return event.status_code
    raise Refused(NO_ANSWER)


def tunnel(stream: Stream, proxy: Proxy, host: str, port: int, deadline: float) -> None:
    """Asks a proxy to connect the stream onward. Raises Refused if it says no."""
    if proxy.kind == SOCKS_PROXY:
        _by_socks(stream, proxy, host, port, deadline)
    elif proxy.kind:
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        status = request(stream, "CONNECT", target, [("Host", target), *proxy.headers], deadline)
        if status // 100 != 2:
            raise Refused(f"CONNECT got {status}")


def _by_socks(stream: Stream, proxy: Proxy, host: str, port: int, deadline: float) -> None:
    def ask(message: bytes) -> int:
        stream.send(message)
        if len(answer := stream.read(deadline)) < 2:
            raise Refused(NO_ANSWER)
        return answer[1]

    def counted(text: str) -> bytes:
        return bytes([len(data := text.encode()[:255])]) + data

    status = ask(b"\x05\x02\x00\x02" if proxy.login else b"\x05\x01\x00")
    if status == 2 and proxy.login:
        status = ask(b"\x01" + b"".join(map(counted, proxy.login)))
    try:
        where = b"\x01" + IPv4Address(host).packed
    except ValueError:
        where = b"\x03" + counted(host)
    if status or (status := ask(b"\x05\x01\x00" + where + port.to_bytes(2))):
        raise Refused(f"SOCKS answered {status}")


@cache
def _context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
