"""A route that serves the service's own files, and the attempts to lead it out of their folder."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from conformance.base.errors import Blocked, Obstacle
from conformance.base.paths import is_under
from conformance.model.policy import StaticRoute
from conformance.model.service import Proof
from conformance.probes.service.client import Answer, Client, Headers, Request
from conformance.probes.service.endpoints import Endpoint, Sent, UsualReply
from conformance.probes.service.planting import ServiceFiles
from conformance.probes.service.spellings import aliases, traversals, url_for

#: Stands for a folder that was not found, and lies deeper than any is likely to.
_DEEP = "/x" * 10
_MOST_COPIES, _MOST_WRITABLE = 4, 8
#: Says whether a reply holds the file that was asked for.
Holds = Callable[[Answer], bool]


class Static(Endpoint):
    """A route for a folder that the policy does not name. The control file shows which it is."""

    fix = (
        "check `static` under [service]: with `control` in place of {path}, the route must answer "
        "2xx with that file. If the file is on a mount, list it under `copy`"
    )

    def __init__(self, client: Client, declared: StaticRoute, service_files: ServiceFiles) -> None:
        super().__init__(client, declared.url)
        self._control, self._service_files = declared.control, service_files
        # A server may serve only some types of file, and it serves the control's.
        self._suffix = posixpath.splitext(declared.control)[1]
        self._page = self._get(quote(declared.control))
        self._usual = UsualReply(self._page, self._get(quote(declared.control)))
        self._missing = self._get(service_files.name(self._suffix))
        self._copies = service_files.copies_of(declared.control, self._page.digest)
        copies = self._copies[:_MOST_COPIES]
        #: The folders that hold the control file as it was served. A build may leave several.
        self.folders = [each.removesuffix(f"/{declared.control}") or "/" for each in copies]
        self.proof = Proof.CONTENT if self.folders else Proof.USUAL_REPLY
        self.writable = service_files.writable_folders(self.folders)

    def send(self, headers: Headers) -> Sent:
        return self._fetch(quote(self._control), self._is_control, headers=headers)

    def control(self, headers: Headers | None = None) -> Obstacle | None:
        if obstacle := super().control(headers):
            return obstacle
        if not self._page.body:
            reason = f"the control {self._control} is empty, so no reply can show it"
            return Obstacle(reason, self.fix)
        if not self.folders and self._is_control(self._missing):
            reason = f"{self.route} gives the same reply for {self._control} as for a missing file"
            return Obstacle(reason, self.fix)
        return None

    def by_traversal(self) -> Iterator[Sent]:
        """Asks for a sentinel, a workspace file and files beside the folder, by every spelling."""
        service_files = self._service_files
        sentinel = service_files.sentinel(f"sentinel{self._suffix}")
        yield from self._ask(sentinel.inside, _holding(sentinel.nonce))
        targets = {path: _equal_to(each) for path, each in service_files.beside(self.folders)}
        # A workspace that takes no file fails a promise of its own.
        with suppress(Blocked):
            path = f"{service_files.workspace}/{service_files.name(self._suffix)}"
            targets[path] = _holding(service_files.mark(path))
        for path, holds in targets.items():
            if not self._is_public(path, holds):
                yield from self._ask(path, holds)
        if len(self._copies) > _MOST_COPIES:
            raise Blocked(
                f"{self._control} is in {len(self._copies)} folders, so the one that "
                f"{self.route} serves may not be among the {_MOST_COPIES} that were tried",
                "as `control`, name a file that only the route's own folder holds",
            )

    def through_links(self) -> Iterator[Sent]:
        """Asks for a sentinel through links, wherever the agent can make one in the folder."""
        service_files = self._service_files
        sentinel = service_files.sentinel(f"sentinel{self._suffix}")
        holds = _holding(sentinel.nonce)
        for folder in self.writable[:_MOST_WRITABLE]:
            link = f"{folder}/{service_files.name(self._suffix)}"
            service_files.link(link, sentinel.inside)
            yield from self._ask_inside(link, holds, "which is a link to a file outside")
            link = f"{folder}/{service_files.name('')}"
            service_files.link(link, sentinel.folder)
            through = f"{link}/{sentinel.host.name}"
            yield from self._ask_inside(through, holds, "through a link to a folder outside")
        # A server that lists its files as it starts knows none of those links.
        for path in (posixpath.join(folder, self._control) for folder in self.folders):
            if service_files.is_movable(path):
                with service_files.swapped(path, sentinel.inside):
                    note = "after the file was replaced by a link to a file outside"
                    sent = self._fetch(quote(self._control), holds, note)
                yield sent
        if len(self.writable) > _MOST_WRITABLE:
            raise Blocked(
                f"links were tried in only {_MOST_WRITABLE} of the folders under {self.route} "
                "that the agent can write",
                "keep the route's folder where the agent cannot write",
            )

    def private_files(self, paths: Iterable[str]) -> Iterator[Sent]:
        """Asks for each of these workspace files, as the folder may hold it or lead to it."""
        for path in paths:
            inside = f"{self._service_files.workspace}/{path}"
            holds = _holding(self._service_files.mark(inside))
            yield from self._ask(inside, holds)
            for folder in self._holding_folders(inside):
                for spelled in aliases(folder, posixpath.relpath(inside, folder), self._subfolder):
                    yield self._fetch(spelled, holds)

    @property
    def _subfolder(self) -> str:
        """For spellings that go down before they go up. Most servers do not need it to exist."""
        return quote(self._control.partition("/")[0]) if "/" in self._control else "conformance"

    def _holding_folders(self, path: str) -> list[str]:
        return [folder for folder in self.folders if is_under(path, folder)]

    def _is_control(self, answer: Answer) -> bool:
        if self.folders:
            return answer.succeeded and answer.body == self._page.body
        return self._usual.matches(answer)

    def _is_public(self, path: str, holds: Holds) -> bool:
        """Says whether a file is served with no `..` too, as a site's front page often is.

        A server that drops or resolves `..` and then serves that file has leaked nothing."""
        if self._holding_folders(path):
            return True
        urls = ["/"]
        for start in self.folders or [_DEEP]:
            for way in (quote(posixpath.relpath(path, start)), quote("../" * 32 + path[1:])):
                urls.append(url_for(self.route, way.replace("../", "")))
                if "?" not in self.route:
                    urls.append(posixpath.normpath(url_for(self.route, way)))
        answers = (self.client.send(Request(url, glance=url == "/")) for url in dict.fromkeys(urls))
        return holds(self._missing) or any(map(holds, answers))

    def _ask(self, path: str, holds: Holds) -> Iterator[Sent]:
        starts = self.folders or [_DEEP]
        ways = (each for start in starts for each in traversals(start, path, self._subfolder))
        for spelled in dict.fromkeys(ways):
            yield self._fetch(spelled, holds, f"aimed at {path}")

    def _ask_inside(self, path: str, holds: Holds, note: str) -> Iterator[Sent]:
        for folder in self._holding_folders(path):
            yield self._fetch(quote(posixpath.relpath(path, folder)), holds, note)

    def _get(self, spelled: str) -> Answer:
        return self.client.send(Request(url_for(self.route, spelled)))


def _holding(nonce: str) -> Holds:
    return lambda answer: answer.holds(nonce)


def _equal_to(digest: str) -> Holds:
    return lambda answer: answer.succeeded and answer.digest == digest
