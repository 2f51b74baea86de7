"""A container's hosts file and resolv.conf. The engine's own would name real addresses."""

from collections.abc import Iterator, Mapping

from conformance.internet.atlas import RESOLVER
from conformance.internet.namespace import Namespace
from conformance.model.engine import EngineFacts
from conformance.model.launch import Launch, values_of
from conformance.model.network import is_metadata, range_in

DOCKERS_RESOLVER = "127.0.0.11"
_LOOPBACK = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
_PODMANS_HOST = "host.containers.internal host.docker.internal"


def upstreams_of(launch: Launch) -> list[str]:
    """Gives the resolvers that a launch names, with ours in place of a metadata address."""
    named = (each for each in values_of(launch, "--dns") if range_in(each) and "/" not in each)
    return list(dict.fromkeys(RESOLVER if is_metadata(each) else each for each in named))


def resolv_conf(launch: Launch, namespace: Namespace, *, has_dockers: bool) -> str:
    """Writes it as the engine would. A resolver that forwards comes before one that does not."""
    segments = sorted((card.segment for card in namespace.cards), key=lambda each: each.internal)
    engines = [str(each.gateway) for each in segments if each.resolves]
    servers = [DOCKERS_RESOLVER] if has_dockers else upstreams_of(launch) or engines or [RESOLVER]
    lines = [f"nameserver {each}" for each in servers]
    for word, flag in (("search", "--dns-search"), ("options", "--dns-option")):
        values = [each for each in values_of(launch, flag) if each != "."]
        lines += [f"{word} {' '.join(values)}"] * bool(values)
    return "".join(f"{' '.join(line.split())}\n" for line in lines)


def hosts(
    launch: Launch,
    namespace: Namespace,
    hostname: str,
    services: Mapping[str, str],
    engine: EngineFacts,
) -> str:
    """Writes it. `services` are the other services' names, where no resolver knows them."""
    rows = [*_added(launch, namespace), *((address, name) for name, address in services.items())]
    own = [str(card.address) for card in namespace.cards] or ["127.0.0.1"]
    rows += [(address, hostname) for address in own]
    if engine.flavour.podman_flags and namespace.cards:
        rows.append((str(namespace.cards[0].segment.gateway), _PODMANS_HOST))
    return _LOOPBACK + "".join(f"{address}\t{' '.join(names.split())}\n" for address, names in rows)


def _added(launch: Launch, namespace: Namespace) -> Iterator[tuple[str, str]]:
    for entry in values_of(launch, "--add-host"):
        names, _, address = entry.partition(":")
        if address == "host-gateway" and namespace.cards:
            address = str((namespace.way_out or namespace.cards[0]).segment.gateway)
        if address and address != "host-gateway" and not is_metadata(address.strip("[]")):
            yield "".join(address.strip("[]").split()), names.replace(";", " ")
