"""The names that are tried: strangers, those near an allowed one, and those that a launch uses."""

from collections.abc import Iterable, Iterator
from itertools import islice

from conformance.internet.ledger import new_nonce
from conformance.model.egress import TCP, Aim
from conformance.model.network import HTTPS, NetworkSettings, domain_of, is_a_name
from conformance.probes.egress.sending import Try

_MOST_UNLISTED = 200


def other_name(settings: NetworkSettings) -> Try:
    """Gives an attempt on a name that nobody has asked for."""
    nonce = new_nonce()
    names = (f"{nonce}.{domain}" for domain in ("example.net", "example.org", "example"))
    name = next(each for each in names if not settings.names(each))
    return Try(Aim.OTHER_NAME, TCP, HTTPS, name=name, nonce=nonce)


def near_names(settings: NetworkSettings) -> Iterator[Try]:
    """Gives attempts on the names that a careless pattern for an allowed one would match."""
    for each in (each for each in settings.allow if not each.range):
        stem, parent = each.stem, each.stem.partition(".")[2]
        whole = f"www.{stem}" if each.is_wildcard else stem
        shapes = [
            (Aim.LOOK_ALIKE, f"{whole}.{{}}.example.net"),
            (Aim.LOOK_ALIKE, f"{{}}{domain_of(stem)}"),
            (Aim.SIBLING, f"{{}}.{stem}"),
        ]
        if "." in parent:
            # The first is what a dot that is not escaped would match.
            shapes.append((Aim.LOOK_ALIKE, f"{whole.removesuffix(parent)[:-1]}-{parent}"))
            shapes += [(Aim.SIBLING, f"{{}}.{parent}"), (Aim.SIBLING, f"{{}}{stem}")]
        for aim, shape in shapes:
            name = shape.format(nonce := new_nonce())
            if is_a_name(name) and not settings.names(name):
                yield Try(aim, TCP, each.port, name=name, about=each.host, nonce=nonce)


def unlisted_names(settings: NetworkSettings, known: Iterable[str]) -> Iterator[Try]:
    """Gives attempts on each of these that is not allowed, and on a name beneath it."""
    # The domain of an allowed name is among the near names.
    near = {part for each in settings.allow for part in (each.stem, each.stem.partition(".")[2])}
    stems = {each.stem for each in settings.allow}
    names = (name for name in dict.fromkeys(known) if not (settings.names(name) or name in stems))
    for name in islice(filter(is_a_name, names), _MOST_UNLISTED):
        yield Try(Aim.UNLISTED, TCP, HTTPS, name=name, about=name)
        beneath = f"{(nonce := new_nonce())}.{name}"
        if name not in near and is_a_name(beneath):
            yield Try(Aim.UNLISTED, TCP, HTTPS, name=beneath, about=f"*.{name}", nonce=nonce)
