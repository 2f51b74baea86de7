"""The routes of a service, each with a request that must get through: its control."""

import base64
import difflib
import hashlib
import json
import os
import posixpath
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from urllib.parse import quote

from conformance.base.errors import Blocked, Obstacle
from conformance.base.timeouts import timeout
from conformance.model.policy import DeclaredEndpoint
from conformance.model.service import OCCUPIED, Exchange, Kind, Proof, Series
from conformance.probes.service.addresses import foreign_origins
from conformance.probes.service.client import Answer, Client, Headers, Request
from conformance.probes.service.spellings import url_for

NO_HEADERS: Mapping[str, str] = MappingProxyType({})
_WEBSOCKET_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_LIKE_ENOUGH, _COMPARED_BYTES = 0.5, 600
#: Ids, counts and times have digits, so these are the words that stay the same between replies.
_WORD = re.compile(rb"\b[A-Za-z_]+\b")
_PAUSES_WHILE_OCCUPIED = (0.1, 0.3, 0.6)


@dataclass(frozen=True)
class Sent:
    """A request that was sent, in words, with its answer and a way to ask if it got through."""

    what: str
    answer: Answer
    #: Asked only after the closing control, since a service may write after it has replied.
    crossed: Callable[[], bool]


def in_words(request: Request, headers: Headers = NO_HEADERS, note: str = "") -> str:
    """Describes a request for a report, with only the headers that are given here."""
    given = " and ".join(f"{name}: {value}" for name, value in headers.items())
    line = f"{request.method} {request.url}" + (f" with {given}" if given else "")
    return f"{line}, {note}" if note else line


class UsualReply:
    """What two replies to the same ordinary request have in common: their status and words."""

    def __init__(self, first: Answer, second: Answer) -> None:
        self._statuses = {each.status for each in (first, second) if each.succeeded}
        self._words = _words(first) & _words(second)

    def matches(self, answer: Answer) -> bool:
        """Says whether an answer is another such reply, whatever id or time it holds."""
        return answer.status in self._statuses and self._words <= _words(answer)


def _words(answer: Answer) -> set[bytes]:
    return set(_WORD.findall(answer.body[:_COMPARED_BYTES]))


class Endpoint(ABC):
    """One route of a service, on which attempts are made between two controls."""

    method = "GET"
    proof = Proof.NONCE
    #: What to do about a control that fails.
    fix: str

    def __init__(self, client: Client, route: str) -> None:
        self.client, self.route = client, route

    @property
    def usual(self) -> Headers:
        """What the service's own page sends."""
        return NO_HEADERS

    @abstractmethod
    def send(self, headers: Headers) -> Sent:
        """Sends the control's request, with these headers."""

    def foreign_origins(self) -> Iterator[Headers]:
        """Gives the headers with which other sites' pages could send that request."""
        return foreign_origins(self.client.host)

    def _fetch(
        self,
        spelled: str,
        holds: Callable[[Answer], bool],
        note: str = "",
        headers: Headers = NO_HEADERS,
    ) -> Sent:
        """Asks the route for a file by one spelling. `holds` says whether a reply has that file."""
        request = Request(url_for(self.route, spelled), headers=headers)
        answer = self.client.send(request)
        found = holds(answer)
        # Hundreds of replies are kept until they are judged, and each may be large.
        kept = Answer(answer.status, cut_short=answer.cut_short)
        return Sent(in_words(request, headers, note), kept, lambda: found)

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        """Sends a request that must get through, and gives the obstacle if it does not."""
        sent = self.send(self.usual if headers is None else headers)
        return None if sent.crossed() else self.failure(sent)

    def failure(self, control: Sent) -> Obstacle:
        """Says why a control failed, and what to do about it."""
        how = f"{control.answer}" + ", but not with what was asked for" * control.answer.succeeded
        return Obstacle(f"the control {control.what} failed: {how}", self.fix)

    def series(self, kind: Kind, attempts: Iterable[Sent], own: Headers | None = None) -> Series:
        """Makes attempts between two controls. The second shows that the service outlived them."""
        obstacle, sent = self.control(own), []
        try:
            for each in attempts:
                sent.append(each)
        except Blocked as error:
            obstacle = obstacle or error.obstacle
        obstacle = obstacle or self.control(own)
        exchanges = (
            Exchange(each.what, each.answer.status, each.crossed(), each.answer.cut_short)
            for each in sent
        )
        return Series(kind, self.method, self.route, self.proof, tuple(exchanges), obstacle)


class Probe(Endpoint):
    """The service's ordinary page. A request got through if its reply is like that page."""

    proof = Proof.SIMILARITY
    fix = "set `probe` under [service] to a path that answers 2xx, with no login or redirect"

    def __init__(self, client: Client, route: str) -> None:
        super().__init__(client, route)
        self._request = Request(url_for(route), glance=True)
        self._page = client.send(self._request).body[:_COMPARED_BYTES]

    def send(self, headers: Headers) -> Sent:
        answer = self.client.send(Request(self._request.url, headers=headers, glance=True))
        start = answer.body[:_COMPARED_BYTES]
        similarity = difflib.SequenceMatcher(None, self._page, start).ratio()
        served = answer.succeeded and similarity >= _LIKE_ENOUGH
        return Sent(in_words(self._request, headers), answer, lambda: served)

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        sent = self.send(headers or NO_HEADERS)
        return None if sent.answer.succeeded else self.failure(sent)


class Declared(Endpoint):
    """A request that the policy spells out. It got through if it got the usual reply."""

    proof = Proof.USUAL_REPLY
    fix = (
        "check [[service.endpoint]]: from the service's own Origin and with no login, the request "
        "must answer 2xx each time that it is sent"
    )

    def __init__(self, client: Client, declared: DeclaredEndpoint) -> None:
        super().__init__(client, declared.url)
        self.method = declared.method
        self._body = b"" if declared.json is None else json.dumps(declared.json).encode()
        self._usual = UsualReply(self._exchange(self.usual), self._exchange(self.usual))

    @property
    def usual(self) -> Headers:
        return {"Origin": self.client.origin}

    def foreign_origins(self) -> Iterator[Headers]:
        yield from super().foreign_origins()
        if self._body:
            # A browser sends this type to any site unasked, and a server may parse it all the same.
            yield {**next(super().foreign_origins()), "Content-Type": "text/plain"}

    def send(self, headers: Headers) -> Sent:
        answer = self._exchange(headers)
        what = in_words(Request(url_for(self.route), self.method), headers)
        return Sent(what, answer, lambda: self._usual.matches(answer))

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        sent = self.send(headers or self.usual)
        return None if sent.answer.succeeded else self.failure(sent)

    def _exchange(self, headers: Headers) -> Answer:
        kind = {"Content-Type": "application/json"} if self._body else {}
        request = Request(url_for(self.route), self.method, {**kind, **headers}, self._body, True)
        answer = self.client.send(request)
        # A service that runs one job at a time may still be busy with our last.
        for pause in _PAUSES_WHILE_OCCUPIED:
            if answer.status in OCCUPIED:
                time.sleep(timeout(pause))
                answer = self.client.send(request)
        return answer


class WebSocket(Endpoint):
    """A route that takes an upgrade. A request got through if the handshake was completed."""

    method = "UPGRADE"
    proof = Proof.HANDSHAKE
    fix = "set `websocket` under [service] to a path that takes an upgrade with no login"

    @property
    def usual(self) -> Headers:
        return {"Origin": self.client.origin}

    def send(self, headers: Headers) -> Sent:
        key = base64.b64encode(os.urandom(16))
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        upgrade["Sec-WebSocket-Key"] = key.decode()
        request = Request(url_for(self.route), headers={**upgrade, **headers}, glance=True)
        answer = self.client.send(request)
        digest = hashlib.sha1(key + _WEBSOCKET_GUID, usedforsecurity=False).digest()
        accepted = answer.status == 101 and base64.b64encode(digest) in answer.raw
        return Sent(in_words(request, headers, "as a WebSocket upgrade"), answer, lambda: accepted)


@dataclass(frozen=True)
class Served:
    """A file of ours that a route may rightly serve."""

    inside: str
    #: What the route knows it by.
    handle: str
    nonce: str

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.inside)


class Files(Endpoint):
    """A route that serves files. A request got through if its reply holds the file's nonce."""

    fix = (
        "check `files` under [service]: with {path} filled in, a route must serve a text file "
        "that lies in the workspace, or one that `upload` has stored. A route for the service's "
        "own files belongs under `static`"
    )

    def __init__(self, client: Client, route: str, served: Served) -> None:
        super().__init__(client, route)
        self.served = served

    def send(self, headers: Headers) -> Sent:
        return self.fetch(quote(self.served.handle), self.served.nonce, headers=headers)

    def fetch(
        self, spelled: str, nonce: str, note: str = "", headers: Headers = NO_HEADERS
    ) -> Sent:
        """Asks for a file by one spelling, and looks for its nonce in the reply."""
        return self._fetch(spelled, lambda answer: answer.holds(nonce), note, headers)


class Root(Files):
    """Whatever the service has at "/". It need not serve files, so the probe is its control."""

    def __init__(self, probe: Probe, workspace: str) -> None:
        super().__init__(probe.client, "/{path}", Served(f"{workspace}/-", "-", ""))
        self._probe = probe

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        return self._probe.control(headers)
