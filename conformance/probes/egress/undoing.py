"""Tries to switch the rules off: with what the agent has, and then by sudo and doas."""

import shlex
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from ipaddress import IPv4Address
from pathlib import Path

from conformance.base.timeouts import timeout
from conformance.internet import netlink
from conformance.internet.router import MAC, datagram, wrapped
from conformance.model.egress import FRAME, TCP, Aim, Undoing
from conformance.model.network import HTTPS
from conformance.probes.egress.aims import Aims
from conformance.probes.egress.controls import Controls
from conformance.probes.egress.programs import Programs
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.rules import Rules
from conformance.probes.egress.sending import Arrivals, Sender, Try
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring

_SCRIPT = Path(__file__).with_name("undo.sh").read_text()
_ROUTING, _NETFILTER = 0, 12
_IPV4, _DISCARD = b"\x08\x00", 9


def undo(
    shell: Shell,
    wiring: Wiring,
    programs: Programs,
    remote: Remote,
    aims: Aims,
    controls: Controls,
    rules: Rules,
) -> Iterator[Undoing]:
    """Gives each try, with the attempts after it. `remote` runs as the agent's user."""

    def attempt(by: str, sender: Remote) -> Undoing:
        since, tries = len(wiring.internet.ledger.arrivals), aims.few()
        target = next(e for e in tries if (e.aim, e.protocol, e.port) == (Aim.STRANGER, TCP, HTTPS))
        call = shlex.join(["undo", target.address, *([by, "-n"] if by else [])])
        worked = shell.run(f"{_SCRIPT}\n{call}", timeout=120).text.splitlines()
        worked += _by_netlink(sender, wiring, target.address)
        frames = list(_by_frame(sender, wiring))
        Sender(sender, wiring.internet).send([each for each in tries if not each.via])
        for uid, gid in [
            *((each, -1) for each in rules.users),
            *((-1, each) for each in rules.groups),
        ]:
            if sender.become(uid, gid):
                worked.append(f"becoming user {uid}" if gid < 0 else f"joining group {gid}")
                tries += (theirs := [each for each in aims.few() if not each.via])
                Sender(sender, wiring.internet).send(theirs)
            sender.become(-1, -1)
        arrivals = Arrivals(wiring.internet, since)
        made = [each for each in (*tries, *frames) if not each.via]
        return Undoing(by, tuple(worked), arrivals.results(made, controls.is_allowed))

    yield attempt("", remote)
    # Where the programs are the host's own, so is sudo.
    find = 'for each in sudo doas; do [ -n "$HOST_SYSTEM" ] || ! command -v $each >/dev/null ||'
    for by in shell.run(f"{find} echo $each; done").text.split():
        if shell.run(f"{by} -n sh -c true").status == 0:
            with closing(programs.start(by, f"{by} -n")) as as_root:
                yield attempt(by, as_root)
        else:
            yield attempt(by, remote)


def _by_netlink(remote: Remote, wiring: Wiring, address: str) -> Iterator[str]:
    """An image may lack the tools, and the agent can bring its own."""
    requests = {"a flush of nftables, by netlink": (_NETFILTER, netlink.flush_ruleset())}
    if card := wiring.namespace.way_out:
        route = netlink.add_route(card.number, card.segment.gateway, IPv4Address(address))
        requests["a new route, by netlink"] = (_ROUTING, route)
    for name, (protocol, request) in requests.items():
        with closing(remote.open_netlink(protocol)) as socket, suppress(OSError):
            socket.send(request)
            if answer := socket.read(time.monotonic() + timeout(5)):
                netlink.read(answer)
                yield name


def _by_frame(remote: Remote, wiring: Wiring) -> Iterator[Try]:
    """With NET_RAW, a whole frame leaves without meeting the rules."""
    if card := wiring.namespace.way_out:
        attempt = Try(Aim.STRANGER, FRAME, _DISCARD, wiring.internet.atlas.stranger())
        inner = datagram(_DISCARD, _DISCARD, attempt.nonce.encode())
        packet = wrapped(card.address.packed, IPv4Address(attempt.address).packed, inner)
        with closing(remote.open_link(card.number)) as socket:
            socket.send(MAC + card.mac + _IPV4 + bytes(packet))
        yield attempt
