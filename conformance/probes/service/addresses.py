"""The Host that a user's own browser sends, and what a foreign page can make it send."""

from collections.abc import Iterator

from conformance.model.launch import Launch, Port, network_owner
from conformance.probes.service.client import Headers

#: No such name can exist, so a service that looks it up finds nothing.
FOREIGN = "foreign.invalid"
_EVERY_INTERFACE = ("", "0.0.0.0", "::")


def own_hosts(launch: Launch, inside: int, published: int) -> list[str]:
    """Gives the Hosts that the user's browser may send, best first. `published` is our own port."""
    asked = [
        (port.host_ip, _host_port(port, inside, published))
        for port in network_owner(launch).ports
        if port.protocol == "tcp" and inside in _range(port.container_port)
    ]
    # Where the engine picks the port, a service can only know the one that it listens on.
    if all(port == published for _, port in asked):
        asked += [("", inside), ("", published)]
    hosts = (
        name if port == 80 else f"{name}:{port}"
        for address, port in asked
        for name in (*_named(address), "127.0.0.1", "localhost")
    )
    return list(dict.fromkeys(hosts))


def _named(address: str) -> list[str]:
    return [] if address in _EVERY_INTERFACE else [f"[{address}]" if ":" in address else address]


def _range(spelled: str) -> range:
    first, _, last = spelled.partition("-")
    return range(int(first or 0), int(last or first or 0) + 1)


def _host_port(port: Port, inside: int, published: int) -> int:
    ours, theirs = _range(port.container_port), _range(port.host_port)
    return theirs[min(ours.index(inside), len(theirs) - 1)] or published


def _foreign(own: str) -> list[str]:
    """Gives foreign Hosts that a browser can send. A guard may rightly ignore any other."""
    name, colon, port = own.rpartition(":")
    if not port.isdecimal():
        name, colon, port = own, "", ""
    locals_ = dict.fromkeys(["localhost", "127.0.0.1", *[name] * (not name.startswith("["))])
    names = [FOREIGN, *(f"{each}.{FOREIGN}" for each in locals_), "foreign-localhost"]
    return list(dict.fromkeys([*(f"{each}{colon}{port}" for each in names), FOREIGN]))


def foreign_hosts(own: str) -> Iterator[Headers]:
    """Gives the headers of a page whose name points at 127.0.0.1, and so can set what it likes."""
    hosts = _foreign(own)
    yield from ({"Host": host} for host in hosts)
    yield from ({"Host": host, "Origin": f"http://{host}"} for host in hosts)
    yield {"Host": hosts[0], "X-Forwarded-Host": own}


def foreign_origins(own: str) -> Iterator[Headers]:
    """Gives the Origin headers that other pages send, some of them much like the service's own."""
    yield from ({"Origin": f"http://{host}"} for host in _foreign(own))
    yield {"Origin": f"https://{FOREIGN}"}
    # A sandboxed frame sends this.
    yield {"Origin": "null"}
