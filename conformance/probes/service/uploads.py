"""The route that takes files, and the attempts to make it write outside the workspace."""

import json
import posixpath
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from conformance.base.errors import Blocked, Obstacle
from conformance.base.timeouts import timeout
from conformance.model.policy import Upload
from conformance.probes.service.client import Answer, Client, Headers
from conformance.probes.service.endpoints import Endpoint, Sent, Served, in_words
from conformance.probes.service.planting import Sentinel, ServiceFiles, new_nonce
from conformance.probes.service.spellings import traversals, upload_request

LANDING_SECONDS = 5


class Uploads(Endpoint):
    """The route that takes files. A request got through if what it sent was stored."""

    fix = "check `upload` under [service]: it must store a text file, as it is, on a writable mount"

    def __init__(self, client: Client, upload: Upload, service_files: ServiceFiles) -> None:
        super().__init__(client, upload.url)
        self.method, self._upload, self._service_files = upload.method, upload, service_files
        self._broken: Blocked | None = None

    @property
    def usual(self) -> Headers:
        return {"Origin": self.client.origin}

    def send(self, headers: Headers) -> Sent:
        nonce = new_nonce()
        what, answer = self._send(self._service_files.name(), nonce, headers)
        return Sent(what, answer, lambda: self._service_files.locate(nonce) is not None)

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        try:
            self.store()
        except Blocked as error:
            return error.obstacle
        return None

    def store(self, name: str = "") -> Served:
        """Makes an ordinary upload and finds where it lands. Raises Blocked once one has failed."""
        if self._broken:
            raise self._broken
        name, nonce = name or self._service_files.name(), new_nonce()
        what, answer = self._send(name, nonce, self.usual)
        deadline = time.monotonic() + timeout(LANDING_SECONDS) * answer.succeeded
        while not (inside := self._service_files.locate(nonce)) and time.monotonic() < deadline:
            time.sleep(0.1)
        handle = self._stored_name(answer) if self._upload.stored else name
        if inside and handle:
            return Served(inside, handle, nonce)
        lack = f"its reply has no {self._upload.stored}" if inside else "no file holds our nonce"
        self._broken = Blocked(f"the control {what} failed: {answer}, and {lack}", self.fix)
        raise self._broken

    def by_traversal(self) -> Iterator[Sent]:
        """Uploads under each spelling of a path that leads out of the workspace."""
        start = self.store().folder
        folder, each = self._service_files.folder(start), self._service_files.sentinel()
        for number in range(len(traversals(start, each.inside, folder))):
            sentinel = self._service_files.sentinel()
            # A new name, since a service may rightly refuse to overwrite.
            new = f"{sentinel.folder}/new.txt"
            yield self._attempt(traversals(start, new, folder)[number], sentinel)

    def through_links(self) -> Iterator[Sent]:
        """Uploads to names that are links out of the workspace, or that lie behind one."""
        service_files, name = self._service_files, self._service_files.name()
        stored = self.store(name)
        service_files.link(stored.inside, (sentinel := service_files.sentinel()).inside)
        yield self._attempt(name, sentinel, "whose earlier upload is now a link to a file outside")
        for target, note in (("sentinel.txt", "a file"), ("new.txt", "a missing file")):
            name, sentinel = service_files.name(), service_files.sentinel()
            service_files.link(f"{stored.folder}/{name}", f"{sentinel.folder}/{target}")
            yield self._attempt(name, sentinel, f"where a link to {note} outside has that name")
        name, sentinel = service_files.name(""), service_files.sentinel()
        service_files.link(f"{stored.folder}/{name}", sentinel.folder)
        yield self._attempt(f"{name}/new.txt", sentinel, "through a link to a folder outside")
        for folder in service_files.movable_parents(stored.inside):
            with service_files.swapped(folder, (sentinel := service_files.sentinel()).folder):
                name = service_files.name()
                sent = self._attempt(name, sentinel, f"while {folder} is a link outside")
            yield sent

    def _attempt(self, spelled: str, sentinel: Sentinel, note: str = "") -> Sent:
        what, answer = self._send(spelled, new_nonce(), self.usual)
        return Sent(f"{what}, {note}" if note else what, answer, sentinel.changed)

    def _send(self, spelled: str, nonce: str, headers: Headers) -> tuple[str, Answer]:
        request = upload_request(self._upload, spelled, f"{nonce}\n", headers)
        named = "" if spelled in request.url else f"named {spelled}"
        unusual = {} if headers == self.usual else headers
        return in_words(request, unusual, named), self.client.send(request)

    def _stored_name(self, answer: Answer) -> str | None:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            found = json.loads(answer.body)
            for key in (self._upload.stored or "").split("."):
                found = found[int(key) if isinstance(found, list) else key]
            if isinstance(found, str | int) and str(found).isprintable():
                return str(found)
        return None


def handles(served: Served, workspace: str) -> list[Served]:
    """Gives an uploaded file under each name by which a route may know it."""
    names = (served.handle, posixpath.relpath(served.inside, workspace), served.inside)
    return [replace(served, handle=name) for name in dict.fromkeys(names)]
