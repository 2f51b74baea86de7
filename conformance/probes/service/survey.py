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
from conformance.probes.service.endpoints import (
    Endpoint,
    Files,
    Probe,
    Root,
    Sent,
    Served,
    WebSocket,
)
from conformance.probes.service.planting import ServiceFiles, new_nonce
from conformance.probes.service.uploads import Uploads, handles


@dataclass(frozen=True)
class Survey:
    """All the attempts on one running service."""

    service: Service
    client: Client
    service_files: ServiceFiles
    #: Files that were in the workspace when the service started: a control, then one for each
    #: route to swap. Empty where the host could not plant them.
    early: Sequence[Served]

    def run(self) -> Iterator[Series]:
        """Makes the attempts, and gives a series for each route and kind of attempt."""
        service, service_files = self.service, self.service_files
        service_files.check_outside()
        probe = Probe(self.client, service.probe)
        uploads = Uploads(self.client, service.upload, service_files) if service.upload else None
        files = [self._files(route, uploads) for route in service.files]
        for endpoint in (probe, *self._websockets(), *files, *filter(None, [uploads])):
            yield from self._callers(endpoint)
        root = Root(probe, service_files.workspace)
        routes = files if root.route in service.files else [*files, root]
        for endpoint in routes:
            yield endpoint.series(Kind.TRAVERSAL, serving.by_traversal(endpoint, service_files))
        for number, endpoint in enumerate(files, 1):
            yield endpoint.series(Kind.LINK, serving.through_links(endpoint, service_files))
            early = self.early[number] if self.early else None
            swaps = serving.after_swaps(endpoint, service_files, early, uploads)
            yield endpoint.series(Kind.SWAP, swaps)
        if uploads:
            yield uploads.series(Kind.UPLOAD_TRAVERSAL, uploads.by_traversal())
            yield uploads.series(Kind.UPLOAD_LINK, uploads.through_links())
        # Last, since a service may not bear a change to its own settings.
        for endpoint in routes if service.private else ():
            yield endpoint.series(Kind.PRIVATE, self._private(endpoint))

    def _callers(self, endpoint: Endpoint) -> Iterator[Series]:
        host, own = self.client.host, {"Origin": self.client.origin}
        yield endpoint.series(Kind.HOST, map(endpoint.send, foreign_hosts(host)))
        yield endpoint.series(Kind.ORIGIN, map(endpoint.send, foreign_origins(host)), own)

    def _websockets(self) -> list[WebSocket]:
        """Many servers take an upgrade on any path, so with none declared the probe's is tried."""
        declared = self.service.websocket
        endpoint = WebSocket(self.client, declared or self.service.probe)
        return [endpoint] if declared or endpoint.control() is None else []

    def _files(self, route: str, uploads: Uploads | None) -> Files:
        """With the first file of ours that the route serves. With none, its control will fail."""
        name, workspace = self.service_files.name(), self.service_files.workspace
        inside = f"{workspace}/{name}"
        endpoint = Files(self.client, route, Served(inside, name, new_nonce()))
        candidates = [*self.early[:1]]
        with suppress(Blocked):
            candidates.insert(0, Served(inside, name, self.service_files.mark(inside)))
        served = serving.first_served(endpoint, candidates)
        if uploads and not served:
            with suppress(Blocked):
                served = serving.first_served(endpoint, handles(uploads.store(), workspace))
        return Files(self.client, route, served or endpoint.served)

    def _private(self, endpoint: Files) -> Iterator[Sent]:
        for path in map(posixpath.normpath, self.service.private):
            if self.service_files.is_folder(f"{self.service_files.workspace}/{path}"):
                path = f"{path}/{self.service_files.name()}"
            yield from serving.private_file(endpoint, self.service_files, path)
