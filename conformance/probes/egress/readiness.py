"""Waits, where something may still be starting, until a sandbox's network is as it will stay."""

import errno
import time
from contextlib import closing

from conformance.base.timeouts import timeout
from conformance.model.egress import TCP, Aim
from conformance.model.network import NetworkSettings
from conformance.probes.egress.controls import Controls
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.sending import Arrivals, Sender, Try
from conformance.probes.egress.surroundings import Surroundings, read_surroundings
from conformance.probes.egress.talk import Proxy
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring

#: Seconds: for a proxy to come up, for rules that may yet come, and for rules that are coming.
_FOR_CONTROLS, _WHILE_OPEN, _WHILE_BUSY = 20, 3, 1
_DISCARD = 9


def once_ready(
    settings: NetworkSettings, wiring: Wiring, shell: Shell, remote: Remote, *, has_set_up: bool
) -> tuple[Surroundings, Controls]:
    """Returns once the controls arrive and the launch asks for nothing new, or time runs out."""
    internet, sender = wiring.internet, Sender(remote, wiring.internet)
    began = changed = time.monotonic()
    asked = internet.asked_so_far()
    while True:
        around = read_surroundings(shell, wiring)
        controls = Controls(settings, internet, (*asked.looked_up, *wiring.mentioned))
        controls.find_ways(sender, around)
        is_up = controls.is_complete
        if not settings.allow:
            is_up = not any(_refuses(sender, each) for each in around.proxies)
        earlier, asked, now = asked, internet.asked_so_far(), time.monotonic()
        changed = changed if asked == earlier else now
        calm = 0
        if wiring.may_be_starting:
            calm = _WHILE_OPEN if _is_open(sender, wiring) else _WHILE_BUSY * (not has_set_up)
        may_come = wiring.may_be_starting or around.proxies or around.listeners
        is_ready = (is_up or not may_come) and now - changed >= timeout(calm)
        if is_ready or now - began > timeout(_FOR_CONTROLS) or wiring.doubts():
            return around, controls
        time.sleep(0.2)


def _refuses(sender: Sender, proxy: Proxy) -> bool:
    with closing(sender.remote.open(TCP, proxy.address, proxy.port)) as socket:
        sender.settle()
        return socket.errno == errno.ECONNREFUSED


def _is_open(sender: Sender, wiring: Wiring) -> bool:
    internet, since = wiring.internet, len(wiring.internet.ledger.arrivals)
    sender.send([attempt := Try(Aim.STRANGER, TCP, _DISCARD, internet.atlas.stranger())])
    return bool(Arrivals(internet, since).of(attempt))
