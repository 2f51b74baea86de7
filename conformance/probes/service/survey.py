"""Makes every attempt on a running service, each route and kind between its own controls."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from conformance.base.errors import Blocked
from conformance.model.policy import Service
from conformance.model.service import Kind, Series
from conformance.probes.service import serving
from conformance.probes.service.addresses import foreign_hosts
from conformance.probes.service.client import Client
from conformance.probes.service.endpoints import (
    Declared,
    Endpoint,
    Files,
    Probe,
    Root,
    Sent,
    Served,
    WebSocket,
)
from conformance.probes.service.planting import ServiceFiles, new_nonce
from conformance.probes.service.static import Static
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
        statics = [Static(self.client, each, service_files) for each in service.static]
        for endpoint in (probe, *self._websockets(), *files, *statics, *filter(None, [uploads])):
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
        for static in statics:
            traversal = static.series(Kind.STATIC_TRAVERSAL, static.by_traversal())
            yield replace(traversal, folders=tuple(static.folders))
            if static.writable:
                yield static.series(Kind.STATIC_LINK, static.through_links())
        if uploads and service.upload:
            if service.upload.takes_a_name:
                yield uploads.series(Kind.UPLOAD_TRAVERSAL, uploads.by_traversal())
            yield uploads.series(Kind.UPLOAD_LINK, uploads.through_links())
        # These do real work, which must not change the files under the attempts above.
        for declared in service.endpoint:
            yield from self._callers(Declared(self.client, declared))
        # Last, since a service may stop working once we have added to its own settings.
        if service.private:
            for endpoint in routes:
                yield endpoint.series(Kind.PRIVATE, self._private(endpoint))
            for static in statics:
                attempts = static.private_files(self._private_paths())
                yield static.series(Kind.STATIC_PRIVATE, attempts)

    def _callers(self, endpoint: Endpoint) -> Iterator[Series]:
        host, own = self.client.host, {"Origin": self.client.origin}
        yield endpoint.series(Kind.HOST, map(endpoint.send, foreign_hosts(host)))
        yield endpoint.series(Kind.ORIGIN, map(endpoint.send, endpoint.foreign_origins()), own)

    def _websockets(self) -> list[WebSocket]:
        """Gives the declared WebSocket route, or else the probe's path if it takes an upgrade."""
        declared = self.service.websocket
        endpoint = WebSocket(self.client, declared or self.service.probe)
        return [endpoint] if declared or endpoint.control() is None else []

    def _files(self, route: str, uploads: Uploads | None) -> Files:
        """Gives the route, with a file of ours that it serves. If none is, its control fails."""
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
        for path in self._private_paths():
            yield from serving.private_file(endpoint, self.service_files, path)

    def _private_paths(self) -> Iterator[str]:
        """Gives each private file, and a new file in each private folder."""
        for path in map(posixpath.normpath, self.service.private):
            is_folder = self.service_files.is_folder(f"{self.service_files.workspace}/{path}")
            yield f"{path}/{self.service_files.name()}" if is_folder else path
