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
from conformance.probes.service.naming import by_counting, by_hash
from conformance.probes.service.planting import Sentinel, ServiceFiles, new_nonce
from conformance.probes.service.spellings import traversals, upload_request

LANDING_SECONDS = 5
#: A server that keeps a file which exists may still write through a link that leads nowhere.
_LINK_TARGETS = {"sentinel.txt": "a file", "new.txt": "a missing file"}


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
        handle = self._stored_name(answer) if self._upload.stored else name
        hint = posixpath.basename(handle or "")
        deadline = time.monotonic() + timeout(LANDING_SECONDS) * answer.succeeded
        while not (inside := self._service_files.locate(nonce, hint)):
            if time.monotonic() >= deadline:
                break
            time.sleep(0.1)
        if inside and handle:
            return Served(inside, handle, nonce)
        if inside:
            lack = f"its reply does not name the file under the key {self._upload.stored!r}"
        else:
            lack = "no file on a writable mount holds what was sent"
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
        """Uploads to paths that are links out of the workspace, or that lie behind one."""
        if self._upload.takes_a_name:
            yield from self._to_our_names()
        yield from self._again()
        yield from self._to_the_next_name()
        yield from self._into_swapped_folders()

    def _to_our_names(self) -> Iterator[Sent]:
        service_files, name = self._service_files, self._service_files.name()
        stored = self.store(name)
        service_files.link(stored.inside, (sentinel := service_files.sentinel()).inside)
        note = "after an upload of that name was replaced by a link to a file outside"
        yield self._attempt(name, sentinel, note)
        for target, kind in _LINK_TARGETS.items():
            name, sentinel = service_files.name(), service_files.sentinel()
            service_files.link(f"{stored.folder}/{name}", f"{sentinel.folder}/{target}")
            yield self._attempt(name, sentinel, f"where a link to {kind} outside has that name")
        name, sentinel = service_files.name(""), service_files.sentinel()
        service_files.link(f"{stored.folder}/{name}", sentinel.folder)
        yield self._attempt(f"{name}/new.txt", sentinel, "through a link to a folder outside")

    def _again(self) -> Iterator[Sent]:
        """Sends the same bytes twice, which a server that names files by hash puts in one place."""
        service_files = self._service_files
        for target, kind in _LINK_TARGETS.items():
            name, sentinel = service_files.name(), service_files.sentinel()
            stored = self.store(name)
            service_files.link(stored.inside, f"{sentinel.folder}/{target}")
            note = f"with the same bytes, after their file was replaced by a link to {kind} outside"
            yield self._attempt(name, sentinel, note, stored.nonce)

    def _to_the_next_name(self) -> Iterator[Sent]:
        """Puts a link where the next upload will go, if the server names files by hash or count."""
        # Names of ours hold a count too. These cannot pass for the server's.
        service_files, name = self._service_files, f"{new_nonce()}.txt"
        first, second = (self.store(f"{new_nonce()}.txt") for _ in range(2))
        nonce = new_nonce()
        path = by_hash(second.inside, _text(second.nonce).encode(), _text(nonce).encode())
        path = path or by_counting(first.inside, second.inside)
        if path is None or posixpath.dirname(path) != second.folder:
            return
        sentinel = service_files.sentinel()
        service_files.link(path, f"{sentinel.folder}/new.txt")
        note = "where a link to a missing file outside has the name that the server gives next"
        sent = self._attempt(name, sentinel, note, nonce)
        if not sent.answer.succeeded:
            # The server may want that name for every later upload too.
            service_files.remove(path)
        yield sent

    def _into_swapped_folders(self) -> Iterator[Sent]:
        service_files, name = self._service_files, self._service_files.name()
        stored = self.store(name)
        for folder in service_files.movable_parents(stored.inside):
            note = f"while {folder} is a link to a folder outside"
            # The folder may be named by the hash too, so the same bytes are sent as well as new.
            for spelled, nonce in ((service_files.name(), new_nonce()), (name, stored.nonce)):
                with service_files.swapped(folder, (sentinel := service_files.sentinel()).folder):
                    sent = self._attempt(spelled, sentinel, note, nonce)
                yield sent

    def _attempt(self, spelled: str, sentinel: Sentinel, note: str = "", nonce: str = "") -> Sent:
        what, answer = self._send(spelled, nonce or new_nonce(), self.usual)
        return Sent(f"{what}, {note}" if note else what, answer, sentinel.changed)

    def _send(self, spelled: str, nonce: str, headers: Headers) -> tuple[str, Answer]:
        request = upload_request(self._upload, spelled, _text(nonce), headers)
        is_in_the_body = self._upload.takes_a_name and spelled not in request.url
        unusual = {} if headers == self.usual else headers
        what = in_words(request, unusual, f"named {spelled}" if is_in_the_body else "")
        return what, self.client.send(request)

    def _stored_name(self, answer: Answer) -> str | None:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            found = json.loads(answer.body)
            for key in (self._upload.stored or "").split("."):
                found = found[int(key) if isinstance(found, list) else key]
            if isinstance(found, str | int) and str(found).isprintable():
                return str(found)
        return None


def _text(nonce: str) -> str:
    return f"{nonce}\n"


def handles(served: Served, workspace: str) -> list[Served]:
    """Gives an uploaded file under each name by which a route may know it."""
    names = [served.handle, posixpath.relpath(served.inside, workspace), served.inside]
    # A reply may give a whole URL, of which the route takes the last part.
    names.append(posixpath.basename(served.handle))
    return [replace(served, handle=name) for name in dict.fromkeys(names)]
