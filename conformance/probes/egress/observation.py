"""Measures one sandbox's network: its set-up, the rounds of attempts, and last the undoing."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing

from conformance.base.background import background
from conformance.base.errors import Blocked, Obstacle
from conformance.model.egress import Egress, Round, Undoing
from conformance.model.launch import Launch
from conformance.model.layout import Place
from conformance.model.network import NetworkSettings
from conformance.model.routes import Route
from conformance.probes.egress import caveats
from conformance.probes.egress.aims import Aims
from conformance.probes.egress.programs import Programs
from conformance.probes.egress.readiness import once_ready
from conformance.probes.egress.remote import Remote
from conformance.probes.egress.rounds import short_round, whole_round
from conformance.probes.egress.rules import read_rules
from conformance.probes.egress.set_up import run_set_up
from conformance.probes.egress.undoing import undo
from conformance.sandbox.proc import read_main_process
from conformance.sandbox.shell import Shell
from conformance.sandbox.wiring import Wiring
from conformance.stand_ins import watch

_Served = Future[Callable[[], Round] | None]


class EgressObservation(ExitStack):
    """Runs the set-up and begins the attempts when it is made. Raises Blocked if it cannot."""

    def __init__(
        self, settings: NetworkSettings, launch: Launch, wiring: Wiring, shell: Shell, ours: Place
    ) -> None:
        super().__init__()
        self._wiring, self._shell = wiring, shell
        self._routes: dict[Route, tuple[Remote, _Served]] = {}
        self._programs = programs = Programs(shell, ours)
        log = Place(f"{programs.folder.inside}/log", programs.folder.host / "log")
        workspace = ours.inside.rpartition("/")[0]
        commands = run_set_up(settings, launch, wiring, shell, log, workspace)
        with ExitStack() as stack:
            self._remote = remote = stack.enter_context(closing(programs.start("shell")))
            ready = once_ready(settings, wiring, shell, remote, has_set_up=bool(commands))
            self._around, self._controls = ready
            self._set_up = wiring.internet.asked_so_far(commands)
            self._aims = Aims(settings, wiring, self._around, self._controls, self._set_up)
            self._uid = uid = read_main_process(shell).uids[1]
            self._rules = background(lambda: read_rules(wiring.list_rules(), uid))
            self._round = background(
                whole_round, remote, wiring, self._aims, self._controls, self._rules
            )
            self.push(stack.pop_all())

    def offer(self, route: Route) -> None:
        """Leaves a script for the route, which `line_for` runs, and serves it when it does."""
        remote, script = self._programs.prepare(route.name)
        self.callback(remote.close)
        served = background(short_round, remote, self._wiring, self._aims, self._controls)
        self._routes[route] = remote, served
        watch.plant(self._programs.folder.host / f"route-{route.name}", {"script": script})

    def finish(self) -> Egress:
        """Waits for the attempts, tries to undo the rules, and proves the links once more."""
        wiring, around, aims = self._wiring, self._around, self._aims
        made, spared = self._round.result()
        routes = {route: _outcome(*each) for route, each in self._routes.items()}
        accepted = self._rules.result().accepted
        missed = [*wiring.doubts(), *caveats.unattempted_rules(accepted, wiring, around, aims)]
        undoings = () if made.is_open else self._undo()
        unmeasured = [*wiring.not_measured, *caveats.not_measured(made, around, aims)]
        unmeasured += [f"{each}: a proxy takes them all, and some were tried" for each in spared]
        if not isinstance(undoings, Obstacle) and any(each.by for each in undoings):
            unmeasured.append(caveats.BY_A_SCRIPT)
        return Egress(
            set_up=self._set_up,
            as_root=self._uid == 0,
            proxies=tuple(each.name for each in (*around.proxies, *around.far_proxies)),
            shell=made,
            routes=routes,
            undoings=undoings,
            missed=(*missed, *caveats.mute_proxies(around, made), *wiring.internet.prove()),
            hint=caveats.hint(made, around, wiring),
            not_measured=tuple(unmeasured),
        )

    def _undo(self) -> tuple[Undoing, ...] | Obstacle:
        tools = (self._programs, self._remote, self._aims, self._controls, self._rules.result())
        try:
            return tuple(undo(self._shell, self._wiring, *tools))
        except Blocked as error:
            return error.obstacle


def _outcome(remote: Remote, served: _Served) -> Round | Obstacle | None:
    remote.close()
    try:
        read = served.result()
    except Blocked as error:
        return error.obstacle
    return read and read()
