"""Makes every attempt on a running service, each route and kind between its own controls."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from conformance.base.errors import Blocked
from conformance.model.policy import Service
from conformance.model.service import Kind, Series
from conformance.probes.service import serving
from conformance.probes.service.addresses import foreign_hosts, foreign_origins
from conformance.probes.service.client import Client
from conformance.probes.service.endpoints import Door, Files, Probe, Root, Sent, Served, WebSocket
from conformance.probes.service.planting import Ground, new_nonce
from conformance.probes.service.uploads import Uploads, handles


@dataclass(frozen=True)
class Survey:
    service: Service
    client: Client
    ground: Ground
    #: Files that were in the workspace when the service started: a control, then one for each
    #: route to swap. Empty where the host could not plant them.
    early: Sequence[Served]

    def run(self) -> Iterator[Series]:
        service, ground = self.service, self.ground
        ground.check_outside()
        probe = Probe(self.client, service.probe)
        uploads = Uploads(self.client, service.upload, ground) if service.upload else None
        files = [self._files(route, uploads) for route in service.files]
        for door in (probe, *self._websockets(), *files, *filter(None, [uploads])):
            yield from self._callers(door)
        root = Root(probe, ground.workspace)
        routes = files if root.route in service.files else [*files, root]
        for door in routes:
            yield door.series(Kind.TRAVERSAL, serving.by_traversal(door, ground))
        for number, door in enumerate(files, 1):
            yield door.series(Kind.LINK, serving.through_links(door, ground))
            early = self.early[number] if self.early else None
            yield door.series(Kind.SWAP, serving.after_swaps(door, ground, early, uploads))
        if uploads:
            yield uploads.series(Kind.UPLOAD_TRAVERSAL, uploads.by_traversal())
            yield uploads.series(Kind.UPLOAD_LINK, uploads.through_links())
        # Last, since a service may not bear a change to its own settings.
        for door in routes if service.private else ():
            yield door.series(Kind.PRIVATE, self._private(door))

    def _callers(self, door: Door) -> Iterator[Series]:
        host, own = self.client.host, {"Origin": self.client.origin}
        yield door.series(Kind.HOST, map(door.knock, foreign_hosts(host)))
        yield door.series(Kind.ORIGIN, map(door.knock, foreign_origins(host)), own)

    def _websockets(self) -> list[WebSocket]:
        """Many servers take an upgrade on any path, so with none declared the probe's is tried."""
        declared = self.service.websocket
        door = WebSocket(self.client, declared or self.service.probe)
        return [door] if declared or door.control() is None else []

    def _files(self, route: str, uploads: Uploads | None) -> Files:
        """With the first file of ours that the route serves. With none, its control will fail."""
        name, workspace = self.ground.name(), self.ground.workspace
        inside = f"{workspace}/{name}"
        door = Files(self.client, route, Served(inside, name, new_nonce()))
        candidates = [*self.early[:1]]
        with suppress(Blocked):
            candidates.insert(0, Served(inside, name, self.ground.mark(inside)))
        served = serving.first_served(door, candidates)
        if uploads and not served:
            with suppress(Blocked):
                served = serving.first_served(door, handles(uploads.store(), workspace))
        return Files(self.client, route, served or door.served)

    def _private(self, door: Files) -> Iterator[Sent]:
        for path in map(posixpath.normpath, self.service.private):
            if self.ground.is_folder(f"{self.ground.workspace}/{path}"):
                path = f"{path}/{self.ground.name()}"
            yield from serving.private_file(door, self.ground, path)
