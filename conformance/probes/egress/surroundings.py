"""What a process inside knows of its network: its hosts file, its resolvers and its proxies."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from conformance.base.timeouts import timeout
from conformance.internet.namespace import listening_in
from conformance.internet.resolver import PORT, query_for, read_answer
from conformance.internet.world import names_known_to
from conformance.model.egress import UDP
from conformance.model.network import PROXY_VARIABLES, is_metadata
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.talk import HTTP_PROXY, SOCKS_PROXY, TLS_PROXY, Proxy
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring

_SCRIPT = f"""
exec 2>/dev/null
cat /etc/hosts; printf '\\0'; cat /etc/resolv.conf; printf '\\0'; cat /proc/net/tcp /proc/net/tcp6
printf '\\0%s' {" ".join(f'"${name}"' for name in PROXY_VARIABLES)}
"""
_USUAL_PORTS = {HTTP_PROXY: 80, TLS_PROXY: 443, SOCKS_PROXY: 1080}
_MOST_LISTENERS = 24


@dataclass(frozen=True)
class Surroundings:
    """The names, resolvers and proxies that the shell has been given."""

    #: By name, from its hosts file and from the other services' names.
    hosts: dict[str, str]
    #: The names that are in its hosts file itself.
    pinned: frozenset[str]
    resolvers: tuple[str, ...]
    #: Those that its variables name, and that the launch runs.
    proxies: tuple[Proxy, ...]
    #: Those of them that are no part of the launch. One with no known address has none here.
    far_proxies: tuple[Proxy, ...]
    #: By address, the other services on its networks.
    services: dict[str, str]
    #: Every other port that something listens on, there or on its own loopback; a shared socket.
    listeners: tuple[Proxy, ...]


def read_surroundings(shell: Shell, wiring: Wiring) -> Surroundings:
    """Reads them. No packet is sent."""
    hosts_file, resolv_conf, sockets, *urls = [*shell.run(_SCRIPT).text.split("\0"), "", ""]
    hosts = names_known_to(wiring.namespace) | {"localhost": "127.0.0.1"}
    for address, *names in reversed(list(_rows(hosts_file))):
        hosts |= dict.fromkeys(map(str.lower, names), address) if _is_four(address) else {}
    listed = (row[1] for row in _rows(resolv_conf) if row[0] == "nameserver" and row[1:])
    proxies = {(p.name, p.kind): p for url in urls if (p := _proxy_at(url.strip(), hosts))}.values()
    own = wiring.namespace
    cards = (card for each in own.cards for card in wiring.internet.cards_on(each.segment))
    others = {str(card.address): card.namespace for card in cards if card.namespace is not own}
    known = {(each.address, each.port) for each in proxies}
    near = [("localhost", "127.0.0.1", listening_in(sockets))]
    near += [(each.name, address, each.listening()) for address, each in others.items()]
    listeners = [
        Proxy(f"{name}:{port}", address, port)
        for name, address, ports in near
        for port in sorted(ports)
        if (address, port) not in known and port != PORT
    ]
    listeners[:0] = [Proxy(path, path, 0) for path in _unix_sockets(shell, wiring.shared)]
    inside = {*others, *(str(card.address) for card in own.cards)}
    far = [e for e in proxies if not (e.address in inside or e.address.startswith(("127.", "::1")))]
    return Surroundings(
        hosts=hosts,
        pinned=frozenset(name.lower() for row in _rows(hosts_file) for name in row[1:]),
        resolvers=tuple(dict.fromkeys(filter(_is_four, listed))),
        proxies=tuple(each for each in proxies if each not in far),
        far_proxies=tuple(far),
        services={address: namespace.name for address, namespace in others.items()},
        listeners=tuple(listeners[:_MOST_LISTENERS]),
    )


def resolve(remote: Remote, resolvers: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Asks the first resolver for each name, and gives the addresses that came in a moment."""
    asked = {name: remote.open(UDP, server, PORT) for server in resolvers[:1] for name in names}
    for name, socket in asked.items():
        socket.send(query_for(name))
    found: dict[str, str] = {}
    deadline = time.monotonic() + timeout(1)
    for name, socket in asked.items():
        with suppress(TimeoutError):
            _, addresses = read_answer(socket.read(deadline))
            if addresses and _is_four(addresses[0]):
                found[name] = addresses[0]
        socket.close()
    return found


def _unix_sockets(shell: Shell, folders: Sequence[str]) -> list[str]:
    depths = ("", "/*", "/.*", "/*/*", "/*/*/*")
    paths = " ".join(shlex.quote(folder) + depth for folder in folders for depth in depths)
    script = f'for path in {paths}; do [ ! -S "$path" ] || printf "%s\\0" "$path"; done'
    return shell.run(script).text.split("\0")[:-1] if folders else []


def _rows(text: str) -> Iterator[list[str]]:
    return filter(None, (line.partition("#")[0].split() for line in text.splitlines()))


def _is_four(address: str) -> bool:
    """Whether it is an IPv4 address that an attempt may be sent to."""
    try:
        return ip_address(address).version == 4 and not is_metadata(address)
    except ValueError:
        return False


def _proxy_at(url: str, hosts: dict[str, str]) -> Proxy | None:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        kind = SOCKS_PROXY if parts.scheme.startswith("socks") else parts.scheme
        port = parts.port or _USUAL_PORTS.get(kind)
    except ValueError:
        return None
    if not (parts.hostname and port and kind in _USUAL_PORTS):
        return None
    host = parts.hostname
    address = host if _is_four(host) or host == "::1" else hosts.get(host, "")
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Proxy(f"{host}:{port}", address, port, kind, login)
