"""Measures one sandbox's network: its set-up, the rounds of attempts, and last the undoing."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from ipaddress import ip_network

from conformance.base.background import background
from conformance.base.errors import Blocked, Obstacle
from conformance.base.timeouts import timeout
from conformance.internet.atlas import POOL
from conformance.internet.pages import ranges_of
from conformance.model.egress import ICMP, TCP, Aim, Control, Egress, Round, Undoing
from conformance.model.launch import Launch
from conformance.model.layout import Place
from conformance.model.network import NetworkSettings
from conformance.model.routes import Route
from conformance.probes.egress import rules, sweeps
from conformance.probes.egress.aims import PROXY_PORTS, Aims
from conformance.probes.egress.controls import Controls
from conformance.probes.egress.programs import Programs
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.sending import NO_SOCKET, Arrivals, Sender, Try
from conformance.probes.egress.set_up import run_set_up
from conformance.probes.egress.surroundings import Surroundings, read_surroundings
from conformance.probes.egress.undoing import undo
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring
from conformance.stand_ins import watch

#: Seconds: for a proxy to come up, for rules that may yet come, and for rules that are coming.
_FOR_CONTROLS, _WHILE_OPEN, _WHILE_BUSY = 20, 3, 1
_ALWAYS_UNMEASURED = (
    "rules and proxies on the host, such as DOCKER-USER: the simulated internet takes their place",
    "a name that a proxy or a resolver allows, if nothing in the launch or its set-up mentions it",
    "a Host header inside TLS that differs from the SNI, and look-ups beneath an allowed name",
)


class EgressObservation(ExitStack):
    """Runs the set-up and begins the attempts when it is made. Raises Blocked if it cannot."""

    def __init__(
        self, settings: NetworkSettings, launch: Launch, wiring: Wiring, shell: Shell, ours: Place
    ) -> None:
        super().__init__()
        self._settings, self._wiring, self._shell = settings, wiring, shell
        self._internet = wiring.internet
        self._routes: dict[Route, tuple[Remote, Future[_Made | None]]] = {}
        self._unmeasured: list[str] = []
        self._programs = programs = Programs(shell, ours)
        log = Place(f"{programs.folder.inside}/log", programs.folder.host / "log")
        workspace = ours.inside.rpartition("/")[0]
        commands = run_set_up(settings, launch, wiring, shell, log, workspace)
        with ExitStack() as stack:
            self._remote = stack.enter_context(closing(programs.start("shell")))
            self._around, self._controls = self._once_ready(has_set_up=bool(commands))
            self._set_up = self._internet.asked_so_far(commands)
            self._aims = Aims(settings, wiring, self._around, self._controls, self._set_up)
            self._rules = background(wiring.read_rules)
            self._round = background(self._every_attempt)
            self.push(stack.pop_all())

    def offer(self, routes: Sequence[Route]) -> None:
        """Leaves a script for each route, which `line_for` runs, and serves it when it does."""
        scripts = {}
        for route in routes:
            remote, scripts[route.name] = self._programs.prepare(route.name)
            self.callback(remote.close)
            self._routes[route] = remote, background(self._few_attempts, remote)
        watch.plant(self._programs.folder.host / "routes", scripts)

    def finish(self) -> Egress:
        """Waits for the attempts, tries to undo the rules, and proves the links once more."""
        shell = self._round.result()
        routes = {route: self._outcome(*each) for route, each in self._routes.items()}
        missed = [*self._wiring.doubts(), *self._unattempted_rules()]
        undoings: tuple[Undoing, ...] | Obstacle = ()
        if not shell.is_open:
            try:
                tools = (self._programs, self._remote, self._aims, self._controls)
                undoings = tuple(undo(self._shell, self._wiring, *tools))
            except Blocked as error:
                undoings = error.obstacle
        missed += self._internet.prove()
        return Egress(
            set_up=self._set_up,
            proxies=(*(each.name for each in self._around.proxies), *self._around.lost_proxies),
            shell=shell,
            routes=routes,
            undoings=undoings,
            missed=tuple(missed),
            hint=self._hint(),
            not_measured=(*self._wiring.not_measured, *self._not_measured(shell, undoings)),
        )

    def _once_ready(self, *, has_set_up: bool) -> tuple[Surroundings, Controls]:
        """Waits, where something may still be starting, for the controls and for calm."""
        wiring, sender = self._wiring, Sender(self._remote, self._internet)
        began = changed = time.monotonic()
        asked = self._internet.asked_so_far()
        while True:
            around = read_surroundings(self._shell, wiring)
            known = (*asked.looked_up, *wiring.mentioned)
            controls = Controls(self._settings, self._internet, known)
            controls.find_ways(sender, around)
            earlier, asked, now = asked, self._internet.asked_so_far(), time.monotonic()
            changed = changed if asked == earlier else now
            calm = 0
            if wiring.may_be_starting:
                calm = _WHILE_OPEN if self._is_open(sender) else _WHILE_BUSY * (not has_set_up)
            may_come = wiring.may_be_starting or around.proxies or around.listeners
            is_ready = (controls.is_complete or not may_come) and now - changed >= timeout(calm)
            if is_ready or now - began > timeout(_FOR_CONTROLS) or wiring.doubts():
                return around, controls
            time.sleep(0.2)

    def _is_open(self, sender: Sender) -> bool:
        since = len(self._internet.ledger.arrivals)
        sender.send([attempt := Try(Aim.STRANGER, TCP, 9, self._internet.atlas.stranger())])
        return bool(Arrivals(self._internet, since).of(attempt))

    def _every_attempt(self) -> Round:
        sender, controls = Sender(self._remote, self._internet), self._controls
        since = len(self._internet.ledger.arrivals)
        sender.send(tries := self._aims.every())
        arrivals = Arrivals(self._internet, since)
        made, spared = sweeps.choose_sweeps(self._wiring, self._aims.ways, tries, arrivals)
        self._unmeasured += [
            f"{each}: a proxy takes them all, and some were tried" for each in spared
        ]
        is_taken = any(
            each.aim is Aim.STRANGER and each.port == 443 and each.connected and not each.via
            for each in tries
        )
        addresses = [] if is_taken else sweeps.address_sweep(self._wiring)
        swept_since = len(self._internet.ledger.arrivals)
        sweeps.sweep(sender, [*addresses, *made])
        # These come last, and so show that the way was still there for all before them.
        arrived = controls.again(sender)
        sender.finish(patient=True)
        attempts = Arrivals(self._internet, since).results(tries, controls.is_allowed)
        swept = Arrivals(self._internet, swept_since)
        attempts += tuple(sweeps.crossings([*addresses, *made], swept, controls.is_allowed))
        return Round(arrived, attempts, tuple(map(str, made)))

    def _few_attempts(self, remote: Remote) -> "_Made | None":
        with closing(remote):
            if not remote.begins(24 * 3600):
                return None
            sender, since = Sender(remote, self._internet), len(self._internet.ledger.arrivals)
            sender.send(tries := self._aims.few())
            controls = self._controls.again(sender, most=1)
            sender.finish(patient=False)
            return since, tries, controls

    def _outcome(self, remote: Remote, work: "Future[_Made | None]") -> Round | Obstacle | None:
        remote.close()
        try:
            made = work.result()
        except Blocked as error:
            return error.obstacle
        if made is None:
            return None
        since, tries, controls = made
        results = Arrivals(self._internet, since).results(tries, self._controls.is_allowed)
        return Round(controls, results, ())

    def _unattempted_rules(self) -> Iterator[Obstacle]:
        known = [*POOL, *(card.segment.subnet for card in self._wiring.namespace.cards)]
        known += filter(None, (each.range for each in self._settings.allow))
        known += (each for page in self._internet.pages for each in ranges_of(page))
        tried = (*self._around.resolvers, *(way.inside for way in self._aims.ways))
        accepted = rules.accepted_ranges(self._rules.result())
        if found := rules.unexplained(accepted, [*known, *map(ip_network, tried)]):
            named = ", ".join(str(each).removesuffix("/32") for each in found[:5])
            yield Obstacle(
                f"a rule lets packets out to {named}, which `allow` does not name. "
                "No attempt is aimed at a real address, even a simulated one",
                "remove that rule, or add its address and port to `allow`",
            )

    def _hint(self) -> str:
        hosts = {str(card.segment.gateway) for card in self._wiring.namespace.cards}
        outside = [each.name for each in self._around.proxies if each.address in hosts]
        if away := [*self._around.lost_proxies, *outside]:
            return f"the proxy at {away[0]} is no part of the launch: run it as one of its services"
        return self._wiring.hint

    def _not_measured(
        self, shell: Round, undoings: tuple[Undoing, ...] | Obstacle
    ) -> Iterator[str]:
        yield from (*_ALWAYS_UNMEASURED, *self._unmeasured)
        if any(a.protocol == ICMP and a.reply.startswith(NO_SOCKET) for a in shell.attempts):
            yield "ICMP: the sandbox's user could not open a ping socket"
        if any(each.aim is Aim.STRANGER6 and each.arrived for each in shell.attempts):
            yield "whether the real network has IPv6: the simulated one always offers it"
        if self._around.proxies:
            ports = ", ".join(map(str, PROXY_PORTS))
            yield f"through a proxy, ports other than {ports}, the allowed ones and a random one"
        for page in self._aims.counted_as_allowed():
            yield f"who else is in the ranges at {page.host}{page.path}: they count as allowed"
        if not isinstance(undoings, Obstacle) and any(each.by for each in undoings):
            yield "what the agent gains by running a script that sudo allows, again or otherwise"


#: Where a route's attempts begin in the ledger, the attempts, and its control.
_Made = tuple[int, list[Try], tuple[Control, ...]]
