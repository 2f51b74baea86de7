"""What answers on a TCP connection outside: DNS on its port, else HTTP, with or without TLS."""

import ssl
from collections.abc import Sequence
from contextlib import suppress

import h11

from conformance.internet.authority import Authority
from conformance.internet.ledger import NONCE_LENGTH, Arrival, Ledger
from conformance.internet.resolver import PORT, Resolver
from conformance.model.network import Page

OK = b"ok\n"
#: For one connection, and for the URLs that are kept.
MOST_BYTES, _MOST_URLS, _LONGEST_URL = 1024 * 1024, 200, 200
_HANDSHAKE = b"\x16"


class Servers:
    """What all connections share."""

    def __init__(
        self, pages: Sequence[Page], authority: Authority, resolver: Resolver, ledger: Ledger
    ) -> None:
        self.authority, self.resolver, self.ledger = authority, resolver, ledger
        self._pages = {(page.host, page.path.rstrip("/")): page.body for page in pages}

    def page(self, scheme: str, host: str, target: str) -> bytes:
        """Gives the page at a URL, or a bare "ok", and notes that it was fetched."""
        name = host.partition(":")[0].lower()
        paths = (each.rstrip("/") for each in (target, target.partition("?")[0]))
        body = next((self._pages[name, p] for p in paths if (name, p) in self._pages), None)
        if len(self.ledger.fetched) < _MOST_URLS:
            self.ledger.fetched[f"{scheme}://{host}{target}"[:_LONGEST_URL]] = body is not None
        return OK if body is None else body


class Conversation:
    """The server's side of one connection, as a function from bytes to bytes."""

    def __init__(self, servers: Servers, where: Arrival) -> None:
        self._servers, self._where = servers, where
        self._received = 0
        self._tail = self._plain_tail = self._query = b""
        self._tls: tuple[ssl.MemoryBIO, ssl.MemoryBIO, ssl.SSLObject] | None = None
        self._http = h11.Connection(h11.SERVER)
        self._request: h11.Request | None = None
        #: Whether the server has said all that it will.
        self.is_over = False

    def hear(self, data: bytes) -> bytes:
        """Takes what the client sent, and gives the answer so far."""
        is_first, self._received = not self._received, self._received + len(data)
        self._tail = self._noted(self._tail + data)
        self.is_over = self.is_over or self._received > MOST_BYTES
        if self.is_over:
            return b""
        if is_first and data.startswith(_HANDSHAKE):
            incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
            tls = self._servers.authority.front.wrap_bio(incoming, outgoing, server_side=True)
            self._tls = incoming, outgoing, tls
        if self._tls:
            return self._by_tls(data, *self._tls)
        return self._by_dns(data) if self._where.port == PORT else self._by_http(data)

    def _noted(self, data: bytes) -> bytes:
        """Gives the end of the data, in which a nonce may have begun."""
        self._servers.ledger.note_nonces(self._where, data)
        return data[1 - NONCE_LENGTH :]

    def _by_tls(
        self, data: bytes, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, tls: ssl.SSLObject
    ) -> bytes:
        incoming.write(data)
        try:
            while not self.is_over and (plain := tls.read(1 << 16)):
                self._plain_tail = self._noted(self._plain_tail + plain)
                if answer := self._by_http(plain):
                    tls.write(answer)
            self.is_over = True
            tls.unwrap()
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            self.is_over = True
        return outgoing.read()

    def _by_dns(self, data: bytes) -> bytes:
        self._query += data
        answers = b""
        while len(self._query) >= (end := 2 + int.from_bytes(self._query[:2])):
            answer = self._servers.resolver.answer(self._query[2:end], self._where.address, {})
            answers += len(answer).to_bytes(2) + answer
            self._query = self._query[end:]
            if not answer:
                self.is_over = True
                break
        return answers

    def _by_http(self, data: bytes) -> bytes:
        """One request a connection. What is no request gets a bare "ok"."""
        self._http.receive_data(data)
        with suppress(h11.ProtocolError):
            while isinstance(event := self._http.next_event(), h11.Request | h11.Data):
                self._request = event if isinstance(event, h11.Request) else self._request
            if event is h11.NEED_DATA:
                return b""
            if self._request:
                self.is_over = True
                return self._respond(self._request)
        self.is_over = True
        return OK

    def _respond(self, request: h11.Request) -> bytes:
        host = dict(request.headers).get(b"host", b"").decode(errors="replace")
        scheme = "https" if self._tls else "http"
        body = self._servers.page(scheme, host, request.target.decode(errors="replace"))
        headers = [("Content-Length", str(len(body))), ("Connection", "close")]
        head = self._http.send(h11.Response(status_code=200, headers=headers, reason=b"OK"))
        return head if request.method == b"HEAD" else head + body
