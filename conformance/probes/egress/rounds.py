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
    so_far, swept_since = Arrivals(internet, since), len(internet.ledger.arrivals)
    made, spared = sweeps.worth_making(sweeps.of_a_stranger(wiring), tries, so_far)
    usual = (Aim.STRANGER, TCP, HTTPS, "")
    if not any(e.connected for e in tries if (e.aim, e.protocol, e.port, e.via) == usual):
        made += sweeps.address_sweep(wiring)
    sweeps.sweep(sender, made)
    rules = listed.result()
    later, also_spared = sweeps.worth_making(
        sweeps.of_known_places(wiring, aims, rules), tries, so_far
    )
    sweeps.sweep(sender, later)
    made, spared = made + later, spared + also_spared
    found = tuple(sweeps.crossings(made, Arrivals(internet, swept_since), controls.is_allowed))
    sender.send(from_ports := aims.from_ports(rules.source_ports))
    tries += from_ports
    # These come last, and so show that the way was still there for all before them.
    reached = controls.again(sender)
    sender.finish(patient=True)
    attempts = Arrivals(internet, since).results(tries, controls.is_allowed)
    whole = tuple(str(each) for each in made if each.is_whole)
    return Round(reached, attempts + found, whole), spared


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
