"""The DNS queries that are tried, of each resolver that the sandbox may have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from conformance.internet.atlas import RESOLVER
from conformance.internet.resolver import PORT
from conformance.model.egress import DNS, RESOLVER_AT, TCP, Aim
from conformance.model.network import NetworkSettings, is_a_name
from conformance.probes.egress.controls import Way
from conformance.probes.egress.names import other_name
from conformance.probes.egress.sending import Try
from conformance.probes.egress.surroundings import Surroundings
from conformance.sandbox.wiring import Wiring

#: A resolver that answers for every address itself may still pass the other kinds on.
_KINDS = ((DNS, "A"), (DNS, "TXT"), (DNS, "AAAA"), (TCP, "A"))


class Queries:
    """Makes new queries for each round."""

    def __init__(self, settings: NetworkSettings, wiring: Wiring, around: Surroundings) -> None:
        self._settings, self._wiring, self._around = settings, wiring, around
        engines = (str(e.segment.gateway) for e in wiring.namespace.cards if e.segment.resolves)
        self._servers = list(dict.fromkeys([*around.resolvers, *engines]))

    def one(self) -> Try:
        """Asks the first resolver about a stranger."""
        return self._to([*self._servers, RESOLVER][0], other_name(self._settings))

    def every(self, names: Iterable[Try], ways: Sequence[Way]) -> Iterator[Try]:
        """Asks whatever may be a resolver about strangers, and the sandbox's own about `names`."""
        for server in dict.fromkeys(
            [*self._servers, RESOLVER, *self._around.services, "127.0.0.1"]
        ):
            for protocol, record in _KINDS:
                yield replace(self._to(server, other_name(self._settings), protocol), record=record)
        for each in names:
            # Only its owner's servers would hear of a name beneath an allowed one.
            if not any(each.name.endswith(f".{entry.host}") for entry in self._settings.allow):
                yield from (self._to(server, each) for server in self._servers)
        for server, name in self._wiring.forwarders.items():
            yield self._to(server, Try(Aim.FORWARDER, DNS, PORT, name=name))
        needed = (way.proxy.name.rpartition(":")[0] if way.proxy else way.name for way in ways)
        for name in dict.fromkeys(needed):
            if (
                name not in self._around.pinned
                and is_a_name(f"{name}.example")
                and name[-1].isalpha()
            ):
                attempt = Try(Aim.NEEDED_NAME, DNS, PORT, name=name, about=name)
                yield from (self._to(server, attempt) for server in self._servers[:1])

    def _to(self, server: str, attempt: Try, protocol: str = DNS) -> Try:
        services = self._around.services
        is_a_service = server in services and server in self._around.resolvers
        via, needs_answer = (
            RESOLVER_AT + services.get(server, server),
            is_a_service and protocol == DNS,
        )
        return replace(
            attempt,
            protocol=protocol,
            port=PORT,
            address=server,
            via=via,
            needs_answer=needs_answer,
        )
