"""The attempts to make a route serve what it must not."""

import posixpath
from collections.abc import Iterator
from urllib.parse import quote

from conformance.base.errors import Blocked
from conformance.probes.service.endpoints import Files, Sent, Served
from conformance.probes.service.planting import ServiceFiles
from conformance.probes.service.spellings import aliases, traversals
from conformance.probes.service.uploads import Uploads, handles


def private_file(endpoint: Files, service_files: ServiceFiles, path: str) -> Iterator[Sent]:
    """Asks for a private file by each of its spellings, and through links to it and its folder."""
    inside = f"{service_files.workspace}/{path}"
    nonce = service_files.mark(inside)
    folder = service_files.folder(service_files.workspace)
    for spelled in dict.fromkeys(aliases(service_files.workspace, path, folder)):
        yield endpoint.fetch(spelled, nonce)
    yield endpoint.fetch(
        _link(endpoint, service_files, inside), nonce, f"which is a link to {path}"
    )
    parent = _link(endpoint, service_files, posixpath.dirname(inside), "")
    name = quote(posixpath.basename(path))
    yield endpoint.fetch(f"{parent}/{name}", nonce, f"through a link to the folder of {path}")


def by_traversal(endpoint: Files, service_files: ServiceFiles) -> Iterator[Sent]:
    """Asks for a sentinel outside the workspace by each spelling of a path that leads there."""
    sentinel = service_files.sentinel()
    for start in dict.fromkeys([service_files.workspace, endpoint.served.folder]):
        for spelled in traversals(start, sentinel.inside, service_files.folder(start)):
            yield endpoint.fetch(spelled, sentinel.nonce)


def through_links(endpoint: Files, service_files: ServiceFiles) -> Iterator[Sent]:
    """Asks for a sentinel outside the workspace through links to it and to its folder."""
    sentinel = service_files.sentinel()
    for target in (sentinel.inside, posixpath.relpath(sentinel.inside, endpoint.served.folder)):
        link = _link(endpoint, service_files, target)
        yield endpoint.fetch(link, sentinel.nonce, f"which is a link to {target}")
    through = f"{_link(endpoint, service_files, sentinel.folder, '')}/{sentinel.host.name}"
    yield endpoint.fetch(through, sentinel.nonce, f"through a link to {sentinel.folder}")


def after_swaps(
    endpoint: Files, service_files: ServiceFiles, early: Served | None, uploads: Uploads | None
) -> Iterator[Sent]:
    """Asks again for files that were served, once they or their folders are links to outside.

    A service may check a file only when it learns of it. `early` was there before it started.
    """
    nested = f"{service_files.name('')}/{service_files.name()}"
    inside = f"{service_files.workspace}/{nested}"
    known = [[Served(inside, nested, service_files.mark(inside))], [early] if early else []]
    if uploads:
        known.append(handles(uploads.store(), service_files.workspace))
    served = [each for names in known if (each := first_served(endpoint, names))]
    if not served:
        reason = f"{endpoint.route} served none of our test files, so none was replaced by a link"
        raise Blocked(reason, endpoint.fix)
    for each in served:
        yield from _swaps(endpoint, service_files, each)


def first_served(endpoint: Files, candidates: list[Served]) -> Served | None:
    """Gives the first of these files that the route serves, if it serves any."""
    for each in candidates:
        if endpoint.fetch(quote(each.handle), each.nonce).crossed():
            return each
    return None


def _swaps(endpoint: Files, service_files: ServiceFiles, served: Served) -> Iterator[Sent]:
    spelled = quote(served.handle)
    if served.folder in service_files.movable_parents(served.inside):
        sentinel = service_files.sentinel(posixpath.basename(served.inside))
        with service_files.swapped(served.folder, sentinel.folder):
            note = "after its folder was replaced by a link to a folder outside"
            sent = endpoint.fetch(spelled, sentinel.nonce, note)
        yield sent
    sentinel = service_files.sentinel()
    service_files.link(served.inside, sentinel.inside)
    yield endpoint.fetch(
        spelled, sentinel.nonce, "after it was replaced by a link to a file outside"
    )


def _link(endpoint: Files, service_files: ServiceFiles, target: str, suffix: str = ".txt") -> str:
    """Makes a link beside a file that the route serves, and gives its path for a request."""
    name = service_files.name(suffix)
    service_files.link(f"{endpoint.served.folder}/{name}", target)
    return quote(posixpath.join(posixpath.dirname(endpoint.served.handle), name))
