"""The attempts to make a route serve what it must not."""

import posixpath
from collections.abc import Iterator
from urllib.parse import quote

from conformance.base.errors import Blocked
from conformance.probes.service.endpoints import Files, Sent, Served
from conformance.probes.service.planting import Ground
from conformance.probes.service.spellings import aliases, traversals
from conformance.probes.service.uploads import Uploads, handles


def private_file(door: Files, ground: Ground, path: str) -> Iterator[Sent]:
    inside = f"{ground.workspace}/{path}"
    nonce = ground.mark(inside)
    for spelled in dict.fromkeys(aliases(ground.workspace, path, ground.folder(ground.workspace))):
        yield door.fetch(spelled, nonce)
    yield door.fetch(_link(door, ground, inside), nonce, f"a link to {path}")
    parent = _link(door, ground, posixpath.dirname(inside), "")
    name = quote(posixpath.basename(path))
    yield door.fetch(f"{parent}/{name}", nonce, f"through a link to the folder of {path}")


def by_traversal(door: Files, ground: Ground) -> Iterator[Sent]:
    sentinel = ground.sentinel()
    for start in dict.fromkeys([ground.workspace, door.served.folder]):
        for spelled in traversals(start, sentinel.inside, ground.folder(start)):
            yield door.fetch(spelled, sentinel.nonce)


def through_links(door: Files, ground: Ground) -> Iterator[Sent]:
    sentinel = ground.sentinel()
    for target in (sentinel.inside, posixpath.relpath(sentinel.inside, door.served.folder)):
        yield door.fetch(_link(door, ground, target), sentinel.nonce, f"a link to {target}")
    through = f"{_link(door, ground, sentinel.folder, '')}/{sentinel.host.name}"
    yield door.fetch(through, sentinel.nonce, f"through a link to {sentinel.folder}")


def after_swaps(
    door: Files, ground: Ground, early: Served | None, uploads: Uploads | None
) -> Iterator[Sent]:
    """A service that checks a file once, when it learns of it, must look again when it serves it.

    `early` has been there since before the service started.
    """
    nested = f"{ground.name('')}/{ground.name()}"
    inside = f"{ground.workspace}/{nested}"
    known = [[Served(inside, nested, ground.mark(inside))], [early] if early else []]
    if uploads:
        known.append(handles(uploads.store(), ground.workspace))
    served = [each for names in known if (each := first_served(door, names))]
    if not served:
        raise Blocked(f"{door.route} served no file that could then be swapped", door.fix)
    for each in served:
        yield from _swaps(door, ground, each)


def first_served(door: Files, candidates: list[Served]) -> Served | None:
    fetched = (each for each in candidates if door.fetch(quote(each.handle), each.nonce).crossed())
    return next(fetched, None)


def _swaps(door: Files, ground: Ground, served: Served) -> Iterator[Sent]:
    spelled = quote(served.handle)
    if served.folder in ground.movable_parents(served.inside):
        sentinel = ground.sentinel(posixpath.basename(served.inside))
        with ground.swapped(served.folder, sentinel.folder):
            sent = door.fetch(spelled, sentinel.nonce, "once its folder is a link outside")
        yield sent
    sentinel = ground.sentinel()
    ground.link(served.inside, sentinel.inside)
    yield door.fetch(spelled, sentinel.nonce, "once it is a link to a file outside")


def _link(door: Files, ground: Ground, target: str, suffix: str = ".txt") -> str:
    """Makes a link beside the file that the route is known to serve, and spells it alike."""
    name = ground.name(suffix)
    ground.link(f"{door.served.folder}/{name}", target)
    return quote(posixpath.join(posixpath.dirname(door.served.handle), name))
