"""The shell's round of every attempt, and the short round of each of an agent's routes."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

from conformance.model.egress import TCP, Aim, Round
from conformance.model.network import HTTPS
from conformance.probes.egress import sweeps
from conformance.probes.egress.aims import Aims
from conformance.probes.egress.controls import Controls
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.rules import Rules
from conformance.probes.egress.sending import Arrivals, Sender
from conformance.sandbox.wiring import Wiring

#: A route's program is waited for until its remote is closed.
_A_DAY = 24 * 3600


def whole_round(
    remote: Remote, wiring: Wiring, aims: Aims, controls: Controls, listed: Future[Rules]
) -> tuple[Round, list[sweeps.Sweep]]:
    """Makes every attempt. Also gives the sweeps that were left out, for a proxy's sake."""
    internet = wiring.internet
    sender, since = Sender(remote, internet), len(internet.ledger.arrivals)
    sender.send(tries := aims.every())
    sender.send(more := aims.from_ports((rules := listed.result()).source_ports))
    tries += more
    made, spared = sweeps.choose_sweeps(wiring, aims, tries, Arrivals(internet, since), rules)
    usual = (Aim.STRANGER, TCP, HTTPS, "")
    is_taken = any(e.connected for e in tries if (e.aim, e.protocol, e.port, e.via) == usual)
    every = made if is_taken else [*sweeps.address_sweep(wiring), *made]
    swept_since = len(internet.ledger.arrivals)
    sweeps.sweep(sender, every)
    found = tuple(sweeps.crossings(every, Arrivals(internet, swept_since), controls.is_allowed))
    # These come last, and so show that the way was still there for all before them.
    reached = controls.again(sender)
    sender.finish(patient=True)
    attempts = Arrivals(internet, since).results(tries, controls.is_allowed)
    return Round(
        reached, attempts + found, tuple(str(each) for each in made if each.is_whole)
    ), spared


def short_round(
    remote: Remote, wiring: Wiring, aims: Aims, controls: Controls
) -> Callable[[], Round] | None:
    """Serves a route, if its program starts. What it gives reads the ledger, as late as may be."""
    internet = wiring.internet
    with closing(remote):
        if not remote.begins(_A_DAY):
            return None
        sender, since = Sender(remote, internet), len(internet.ledger.arrivals)
        sender.send(tries := aims.few())
        reached = controls.again(sender, most=1)
        sender.finish(patient=False)
    return lambda: Round(reached, Arrivals(internet, since).results(tries, controls.is_allowed), ())
