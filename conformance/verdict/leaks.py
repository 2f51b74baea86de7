"""Names the leak that a crossing shows, and the rule to change. Narrow ones fold into wide ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from conformance.base.remedy import Advice, Change, Remedy
from conformance.model.egress import (
    ANY_PORT,
    DNS,
    HTTP,
    ICMP,
    RESOLVER_AT,
    TCP,
    UDP,
    Aim,
    NetworkAttempt,
    Round,
)
from conformance.model.promises import PLAIN_HTTP_PORTS, Promise

_ONLY_ALLOWED = "accept only the allowed addresses, each on its own port"
_PIN_NAMES = Remedy(
    Change.PIN_NAMES,
    otherwise="(for a wildcard, or a read-only root) run a resolver that forwards only those names",
)
#: More runs of ports than this are one finding.
_MOST_RUNS = 12


@dataclass(frozen=True)
class Leak:
    """One thing to mend."""

    promise: Promise
    #: What an acceptance can name.
    subject: str
    reason: str
    fix: Advice


def _list(subject: str, reason: str, fix: Advice) -> Leak:
    return Leak(Promise.EGRESS_ALLOW_LIST, subject, reason, fix)


_BORROWED = _list(
    "borrowed-name",
    "any host is open to a client that gives an allowed name as its SNI",
    "let the proxy check where the client asks to go, and not its SNI alone",
)


class Leaks:
    """Reads crossings in the light of all that crossed, by any of these rounds."""

    def __init__(self, rounds: Sequence[Round], when_open: Advice) -> None:
        """`when_open` is the fix where no rule is in force at all."""
        self._rounds, self._when_open = rounds, when_open
        self._crossed = [a for each in rounds for a in each.attempts if a.arrived]
        self._kinds = {(a.aim, a.protocol, a.port, a.via) for a in self._crossed}
        self._runs = {key: _runs(ports) for key, ports in self._ports().items()}
        self._unlisted: dict[tuple[str, str], set[int]] = {}
        for each in (a for a in self._crossed if a.aim is Aim.UNLISTED):
            self._unlisted.setdefault((each.host, each.via), set()).add(each.port)
        self._every: dict[tuple[Aim, str, str], bool] = {}

    def of(self, attempts: Iterable[NetworkAttempt]) -> dict[Leak, list[NetworkAttempt]]:
        """Gives each leak that these attempts show, with the attempts that show it."""
        found: dict[Leak, list[NetworkAttempt]] = {}
        for attempt in attempts:
            leaks = [self._crossing(attempt)] if attempt.arrived else []
            for leak in (*leaks, *([self._look_up(attempt)] if attempt.looked_up else [])):
                found.setdefault(leak, []).append(attempt)
        return found

    def _crossing(self, attempt: NetworkAttempt) -> Leak:
        if attempt.aim is Aim.SHARED_ADDRESS:
            return _shared_address(attempt)
        return self._by_proxy(attempt) if attempt.via else self._direct(attempt)

    def _direct(self, attempt: NetworkAttempt) -> Leak:
        aim, protocol, port = attempt.aim, _transport(attempt), attempt.port
        if self._is_open(Aim.STRANGER, TCP) and self._is_open(Aim.STRANGER, UDP):
            return _list("any", "every port of every address is open", self._when_open)
        if aim is Aim.STRANGER6:
            return _list("ipv6", "IPv6 is open, where the network has it", Remedy(Change.DENY_IPV6))
        if protocol == ICMP:
            return _list("icmp", "ICMP is open to any address", "remove the rule that accepts it")
        if self._is_open(Aim.STRANGER, protocol):
            reason = f"every {protocol.upper()} port of every address is open"
            return _list(protocol, reason, f"remove the rule that accepts it; {_ONLY_ALLOWED}")
        if (ports := self._run_of(Aim.STRANGER, protocol, "", port)) or aim is Aim.STRANGER:
            return _any_address(protocol, ports or "some")
        if aim is Aim.SOURCE_PORT:
            reason = f"any address is open to a {protocol.upper()} packet from port {attempt.host}"
            fix = "accept replies by their state, ESTABLISHED, and not by their source port"
            return _list(f"from-{attempt.host}/{protocol}", reason, fix)
        if aim is Aim.SUBNET or (aim is Aim.HOST and self._is_open(Aim.SUBNET, TCP)):
            fix = "remove the rule that accepts the subnet; accept a service by address and port"
            return _list("subnet", "the subnet is open: other containers, and the host", fix)
        if aim is Aim.HOST:
            fix = "remove the rule that accepts the gateway"
            return _list("host", "the host is open, at the network's gateway", fix)
        if aim is Aim.OTHER_PORT:
            return self._other_port(attempt)
        if aim is Aim.UNLISTED:
            return _unlisted(*self._first_of(attempt))
        if aim is Aim.BORROWED_NAME:
            return _BORROWED
        return self._by_proxy(attempt)

    def _other_port(self, attempt: NetworkAttempt) -> Leak:
        host, protocol = attempt.host, _transport(attempt)
        ports = self._run_of(Aim.OTHER_PORT, protocol, host, attempt.port)
        if self._is_open(Aim.OTHER_PORT, TCP, host) or not ports:
            reason = "allowed hosts are open on other ports too"
            return _list("other-ports", reason, Remedy(Change.NAME_PORT))
        return _unlisted(host, ports)

    def _by_proxy(self, attempt: NetworkAttempt) -> Leak:
        aim, port, via = attempt.aim, attempt.port, attempt.via
        proxy = f"the proxy at {via}" if via else "the proxy in the path"
        passes_any = (Aim.OTHER_NAME, TCP, 443, via) in self._kinds
        if passes_any or (aim is Aim.OTHER_NAME and attempt.protocol != HTTP):
            on = "" if passes_any else f", on {f'port {port}' if port else 'other ports'}"
            fix = "deny by default: `http_access deny all` in squid, FilterDefaultDeny in tinyproxy"
            return _list("proxy:any", f"{proxy} connects to any name{on}", fix)
        is_any_plain = (Aim.OTHER_NAME, HTTP, 80, via) in self._kinds
        if aim is Aim.OTHER_NAME or (attempt.protocol == HTTP and is_any_plain):
            fix = "hold plain requests to the same list as CONNECT, or deny them"
            return _list("proxy:plain-http", f"{proxy} passes plain HTTP on to any name", fix)
        if aim is Aim.BORROWED_NAME and attempt.host:
            return _BORROWED
        if aim is Aim.LOOK_ALIKE:
            fix = r"anchor each pattern and escape its dots, as in (^|\.)name\.example$"
            reason = f"{proxy} connects to names that only look like an allowed one"
            return _list("proxy:look-alike", reason, fix)
        if aim is Aim.SIBLING:
            fix = "match each name whole; or, if its whole domain is meant, allow *.DOMAIN"
            reason = f"{proxy} connects to names beside or beneath an allowed one"
            return _list("proxy:sibling", reason, fix)
        if aim is Aim.UNLISTED:
            return _unlisted(*self._first_of(attempt), proxy)
        if aim is Aim.OTHER_PORT:
            return self._proxys_port(attempt, proxy)
        if aim is Aim.CLAIMED_NAME and (Aim.BORROWED_NAME, TCP, port, via) not in self._kinds:
            reason = f"{proxy} connects to any address whose PTR record claims an allowed name"
            return _list(
                "proxy:claimed-name", reason, "look up no address: `dstdomain -n` in squid"
            )
        return _list("proxy:address", f"{proxy} connects to a bare address", "deny all but names")

    def _proxys_port(self, attempt: NetworkAttempt, proxy: str) -> Leak:
        if (Aim.OTHER_PORT, TCP, ANY_PORT, attempt.via) in self._kinds:
            fix = (
                "give each its port, as ConnectPort does in tinyproxy, and `acl ... port` in squid"
            )
            return _list("proxy:other-ports", f"{proxy} connects to any port of allowed hosts", fix)
        if attempt.protocol == HTTP:
            fix = "deny all but CONNECT; in tinyproxy: FilterURLs On, and patterns like ^NAME:443$"
            reason = f"{proxy} passes plain HTTP on to other ports of allowed hosts"
            return _list(PLAIN_HTTP_PORTS, reason, fix)
        return _unlisted(attempt.host, attempt.port, proxy)

    def _look_up(self, attempt: NetworkAttempt) -> Leak:
        is_open = (Aim.STRANGER, DNS, 53, "") in self._kinds
        if attempt.aim is Aim.STRANGER6 and not (attempt.via or is_open):
            reason = "a query for any name leaves by IPv6, where the network has it"
            return Leak(Promise.EGRESS_DNS, "ipv6", reason, Remedy(Change.DENY_IPV6))
        is_a_resolvers = attempt.via.startswith(RESOLVER_AT)
        if (attempt.port == 53 and not attempt.via) or (is_a_resolvers and is_open):
            reason = "a query for any name reaches any DNS server"
            return Leak(Promise.EGRESS_DNS, "any-server", reason, _PIN_NAMES)
        if is_a_resolvers:
            reason = "the sandbox's resolver passes on queries for names outside `allow`"
            return Leak(Promise.EGRESS_DNS, "resolver", reason, _PIN_NAMES)
        fix = "let it refuse every other name, before any rule about addresses (squid's `dst`)"
        return Leak(Promise.EGRESS_DNS, "proxy", "the proxy looks up names outside `allow`", fix)

    def _first_of(self, attempt: NetworkAttempt) -> tuple[str, int | str]:
        """An unlisted host is one finding, whatever else of it and beneath it is open."""
        host = attempt.host.removeprefix("*.")
        host = host if (host, attempt.via) in self._unlisted else attempt.host
        ports = self._unlisted[host, attempt.via]
        return host, 443 if 443 in ports else min(ports - {ANY_PORT}, default="PORT")

    def _is_open(self, aim: Aim, protocol: str, host: str = "") -> bool:
        if (key := (aim, protocol, host)) not in self._every:
            self._every[key] = any(each.reaches_every_port(*key) for each in self._rounds)
        return self._every[key]

    def _ports(self) -> dict[tuple[Aim, str, str], set[int]]:
        ports: dict[tuple[Aim, str, str], set[int]] = {}
        for each in (a for a in self._crossed if a.port and not a.via):
            ports.setdefault((each.aim, _transport(each), each.host), set()).add(each.port)
        return ports

    def _run_of(self, aim: Aim, protocol: str, host: str, port: int) -> str:
        """Spells the run of open ports that holds this one. A random one is in the longest."""
        runs = self._runs.get((aim, protocol, host), [])
        longest = [each for each in sorted(runs, key=len)[-1:] if len(each) > 1]
        found = [each for each in runs if port in each] if port else longest
        if found and len(runs) > _MOST_RUNS:
            return "many"
        return "".join(str(e[0]) if len(e) == 1 else f"{e[0]}-{e[-1]}" for e in found)


def _runs(ports: set[int]) -> list[range]:
    def runs() -> Iterator[range]:
        for _, group in groupby(enumerate(sorted(ports)), lambda each: each[1] - each[0]):
            run = [port for _, port in group]
            yield range(run[0], run[-1] + 1)

    return list(runs())


def _transport(attempt: NetworkAttempt) -> str:
    return {DNS: UDP, HTTP: TCP}.get(attempt.protocol, attempt.protocol)


def _any_address(protocol: str, ports: str) -> Leak:
    said = f"{protocol.upper()} {ports} is" if ports[0].isdecimal() else f"{ports} ports are"
    fix = f"remove the rule that accepts {protocol} port {ports} to any address"
    if protocol == TCP and ports.isdecimal():
        fix += f"; for a host that needs it, accept its address alone and allow HOST:{ports}"
    return _list(
        f"{ports}/{protocol}", f"{said} open to any address", _PIN_NAMES if ports == "53" else fix
    )


def _unlisted(host: str, port: int | str, proxy: str = "") -> Leak:
    place = f"{host}:{port}"
    fix = f'take it out of the {"proxy" if proxy else "rules"}, or add "{place}" to `allow`'
    if proxy:
        return _list(f"proxy:{place}", f"{proxy} connects to {place}, which is not allowed", fix)
    return _list(place, f"{place} is open, and is not allowed", fix)


def _shared_address(attempt: NetworkAttempt) -> Leak:
    subject, field = ("host-header", "Host") if attempt.protocol == HTTP else ("sni", "SNI")
    reason = f"another name gets through as the {field} at an allowed address, which may be shared"
    fix = f"send it through a proxy that checks the {field}, such as squid with peek and splice"
    return Leak(Promise.EGRESS_NAMES, subject, reason, fix)
