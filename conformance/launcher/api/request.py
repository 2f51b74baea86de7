"""One request, with all that it takes to answer it."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.launcher.api.archive import Unpacker
from conformance.launcher.api.client import Client
from conformance.launcher.api.fields import Fields, decoded
from conformance.launcher.api.wire import Exchange


@dataclass(frozen=True)
class Request:
    """A request, and the engine that it is for."""

    http: Exchange
    client: Client
    unpacker: Unpacker
    #: Records why the request, or a part of it, could not be spelled.
    note: Callable[[str], None]

    @property
    def is_libpod(self) -> bool:
        """Whether it is for Podman's own API."""
        return self.http.engine == "podman"

    def fields(self) -> Fields:
        """Reads the body as a JSON object."""
        return Fields(decoded(self.http.text()))

    def unpacked(self) -> str:
        """Reads the body as an archive, and gives the folder that now holds it."""
        folder, left_out = self.unpacker.unpack(self.http.body())
        if left_out:
            self.note("its archive has devices or links that lead out of it, which were left out")
        return str(folder)

    def reply(self, status: int, content: object = None) -> None:
        """Sends the response."""
        self.http.reply(status, content)


#: A pattern for "METHOD /path", and what is called with the request and the pattern's groups.
Route = tuple[str, Callable[..., None]]
