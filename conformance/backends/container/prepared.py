"""Starts a prepared container launch, in the shape that each purpose needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from conformance.backends.container.absence import Absence
from conformance.backends.container.advice import advise
from conformance.backends.container.asking import (
    SECONDS,
    Question,
    WrongGuess,
    likely_way_in,
    refusal_of_a_command,
)
from conformance.backends.container.confine import offline
from conformance.backends.container.correction import corrected
from conformance.backends.container.dependencies import try_dependencies, with_dependencies
from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.entering import enter
from conformance.backends.container.networks import our_network
from conformance.backends.container.resources import KILLED, Resources
from conformance.backends.container.tree import StandIns, make_stand_ins
from conformance.backends.container.ways_out import doubts_of
from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.egress import set_up_failed
from conformance.model.engine import is_gvisor
from conformance.model.evidence import Entering
from conformance.model.launch import MEASURED, Launch, has_engine_network
from conformance.model.layout import NOTHING_PLANTED
from conformance.model.mount_plan import MountPlan
from conformance.model.policy import Policy, is_simulated
from conformance.model.results import Check
from conformance.sandbox.backend import CommandEnded, Plant, Prepared, Purpose
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.shell import ShellGone

if TYPE_CHECKING:
    from conformance.backends.container.simulated.simulation import Equipment, Simulation

_ENTERED_AS_ANSWERED = (Purpose.ROUTES, Purpose.ALONE, Purpose.NEW_VOLUME)


@dataclass(frozen=True, kw_only=True)
class PreparedContainer(Prepared):
    """A launch whose image is pinned. Each start gets stand-ins and resources of its own."""

    policy: Policy
    #: By name, the dependencies that every start leaves out.
    absent: Mapping[str, Absence]
    entering: Entering = Entering.ENTRYPOINT
    #: What its entrypoint did in place of running our command.
    refusal: str = ""
    #: Stands for those two, where they are left until it starts.
    question: Question | None = None
    #: None unless it is started on a simulated internet.
    equipment: "Equipment | None" = None

    def load(self) -> None:
        load_libraries(self.launch, self.policy)

    @contextmanager
    def start(self, purpose: Purpose, plant: Plant | None = None) -> Iterator[Sandbox]:
        with ExitStack() as stack:
            try:
                sandbox = stack.enter_context(self._for(purpose, guess=True)._start(purpose, plant))
            except WrongGuess:
                sandbox = stack.enter_context(self._for(purpose)._start(purpose, plant))
            yield sandbox

    def _for(self, purpose: Purpose, *, guess: bool = False) -> "PreparedContainer":
        """Gives it with its way in. The routes may `guess` it while there is no answer."""
        if not (self.question and purpose in _ENTERED_AS_ANSWERED):
            return self
        asking = self.question.begin(self._refusal)
        if guess and purpose is Purpose.ROUTES and not asking.done():
            return replace(self, entering=likely_way_in(self.mount_plan.launch))
        answer = asking.result()
        settled = replace(self, entering=answer.way_in, refusal=answer.refusal, question=None)
        if purpose is Purpose.ROUTES and answer.ended is not None:
            raise CommandEnded(answer.ended, settled)
        return settled

    @contextmanager
    def _start(self, purpose: Purpose, plant: Plant | None) -> Iterator[Sandbox]:
        with self.resources() as resources:
            if purpose is Purpose.BARE:
                bare = enter(resources, self._bare(resources), NOTHING_PLANTED, Entering.REPLACED)
                bare.open_shell()
                yield bare
            elif purpose is Purpose.SERVICE and (service := self.policy.service):
                from conformance.backends.container.service import serving, with_outside

                stand_ins = self._stand_ins(with_outside(self.mount_plan), plant)
                with serving(resources, self.mount_plan.launch, stand_ins, service) as sandbox:
                    yield sandbox
            else:
                with self._started(resources, purpose, plant) as sandbox:
                    yield sandbox

    @contextmanager
    def _started(
        self, resources: Resources, purpose: Purpose, plant: Plant | None
    ) -> Iterator[Sandbox]:
        stand_ins, how = self._stand_ins(self.mount_plan, plant), self._way_in(purpose)
        given = stand_ins.launch
        given = replace(given, dependencies=()) if purpose is Purpose.ALONE else given
        is_measured = purpose in (Purpose.ROUTES, Purpose.NETWORK)
        runs_its_own = how is Entering.EXEC or (how is Entering.ENTRYPOINT and given.entrypoint)
        needs_network = is_measured or runs_its_own or given.dependencies
        simulation = self._simulation(resources, given) if needs_network else None
        with (
            with_dependencies(resources, given, simulation) as (launch, others),
            self._watched(resources, purpose, simulation),
        ):
            if purpose is Purpose.NEW_VOLUME:
                launch = self._with_new_volume(launch)
            sandbox = enter(resources, launch, stand_ins.layout, how, logs=purpose is Purpose.WORK)
            if self.question and purpose is Purpose.OWN_COMMAND:
                self.question.watch(sandbox)
            elif self.question and purpose is Purpose.ROUTES:
                self.question.confirm(sandbox)
            sandbox.open_shell()
            if simulation:
                sandbox.place_again = partial(simulation.place, MEASURED, again=True)
            if simulation and is_measured:
                from conformance.backends.container.simulated.wiring import wire

                doubts = doubts_of(self.mount_plan, self.absent, self.policy)
                sandbox.wiring = wire(simulation, sandbox, given, others, doubts)
            yield sandbox

    def advise(self, advice: Advice) -> str:
        return advise(advice, self.engine, self.mount_plan)

    def corrected(self, checks: Sequence[Check]) -> str | None:
        relaxed = self.policy.is_development
        return corrected(self.launch, self.mount_plan, checks, self.engine, keeps_defaults=relaxed)

    def resources(self) -> Resources:
        """Gives an empty set of resources on this launch's engine."""
        return Resources(Engine.of(self.engine), self.scratch)

    def equipped(self) -> "PreparedContainer":
        """Gives it with what a simulated internet needs, if it is to be started on one."""
        launch, settings = self.mount_plan.launch, self.policy.network
        if not (settings and is_simulated(launch, self.policy)):
            return self
        from conformance.backends.container.simulated.simulation import equip

        plans = {**self.mount_plan.dependencies, MEASURED: self.mount_plan}
        present = [each for name, each in plans.items() if name not in self.absent]
        launches = [e.launch for e in present if not any(access.fatal for access in e.host_access)]
        named = [f.value or "" for each in launches for f in each.flags if f.name == "--runtime"]
        if any(map(is_gvisor, [self.engine.runtime, *named])):
            raise Blocked(
                "gVisor has a network stack of its own, which cannot join the simulated internet",
                "take [network] out of the policy here, and measure it on an engine that uses runc",
            )
        with self.resources() as resources:
            return replace(self, equipment=equip(resources, settings, launches))

    def with_dependencies_tried(self) -> "PreparedContainer":
        """Starts the dependencies once, and leaves those that do not run out of later starts."""
        if self.absent.keys() >= self.mount_plan.dependencies.keys():
            return self
        launch = self._stand_ins(self.mount_plan, None).launch
        with self.resources() as resources:
            absent = try_dependencies(resources, launch, self._simulation(resources, launch))
        return replace(self, absent={**self.absent, **absent})

    def with_entrypoint_tried(self) -> "PreparedContainer":
        """Gives it with its way in settled: whether its entrypoint runs a given command."""
        if self.question:
            refusal = self.question.begin(self._refusal).result().refusal
        else:
            # A firewall's own test may wait for a connection that it has dropped.
            refusal = self._refusal(2 * SECONDS if self.equipment else SECONDS)
        entering = Entering.EXEC if refusal else Entering.ENTRYPOINT
        return replace(self, entering=entering, refusal=refusal, question=None)

    def _refusal(self, seconds: float) -> str:
        launch = self._stand_ins(self.mount_plan, None).launch
        with self.resources() as resources:
            simulation = self._simulation(resources, launch)
            with with_dependencies(resources, launch, simulation) as (placed, _):
                refusal = refusal_of_a_command(resources, placed, seconds)
            if not (simulation or launch.dependencies):
                resources.leave()
            return refusal

    def _simulation(self, resources: Resources, launch: Launch) -> "Simulation | None":
        if self.equipment is None:
            return None
        from conformance.backends.container.simulated.simulation import Simulation

        return Simulation(resources, self.equipment, launch)

    def _stand_ins(self, mount_plan: MountPlan, plant: Plant | None) -> StandIns:
        is_plain = not self.engine.shares_our_kernel
        stand_ins = make_stand_ins(mount_plan, self.scratch.folder(), is_plain=is_plain)
        if plant:
            plant(stand_ins.layout)
        running = tuple(e for e in stand_ins.launch.dependencies if e.name not in self.absent)
        return replace(stand_ins, launch=replace(stand_ins.launch, dependencies=running))

    def _way_in(self, purpose: Purpose) -> Entering:
        if purpose in (Purpose.OWN_COMMAND, Purpose.NETWORK, Purpose.WORK):
            return Entering.EXEC
        return self.entering

    @contextmanager
    def _watched(
        self, resources: Resources, purpose: Purpose, simulation: "Simulation | None"
    ) -> Iterator[None]:
        """Raises CommandEnded where that is why the next container cannot be measured."""
        ours = len(resources.containers)
        try:
            yield
        except Blocked as error:
            # An own command that has ended can pass, so a mere time-out must not stand for that.
            is_gone = isinstance(error, ShellGone | EngineRefused)
            may_end = purpose in (Purpose.ROUTES, Purpose.NETWORK) or (
                purpose in (Purpose.OWN_COMMAND, Purpose.WORK) and is_gone
            )
            if may_end and self._way_in(purpose) is Entering.EXEC and resources.containers[ours:]:
                status = resources.containers[ours].exit_code()
                if status is not None and (status, purpose) != (KILLED, Purpose.ROUTES):
                    if status and simulation and purpose is Purpose.ROUTES:
                        given = f" (given a command of ours, it {self.refusal})" * bool(
                            self.refusal
                        )
                        how = f"the launch's own command ended with status {status}{given}"
                        raise set_up_failed(how, simulation.internet.asked_so_far()) from None
                    said = (
                        resources.containers[ours].last_words() if purpose is Purpose.WORK else ""
                    )
                    instead = replace(self, entering=Entering.REPLACED)
                    raise CommandEnded(status, instead, said) from None
            raise

    def _with_new_volume(self, launch: Launch) -> Launch:
        volume = self.mount_plan.workspace_volume
        mounts = (volume if volume and m.target == volume.target else m for m in launch.mounts)
        return replace(launch, mounts=tuple(mounts))

    def _bare(self, resources: Resources) -> Launch:
        """It is root, as is whoever pulls the image."""
        launch = self.mount_plan.launch
        return replace(
            offline(launch),
            network=our_network(resources, launch) if has_engine_network(launch) else "none",
            mounts=(),
            environment=(),
            workdir="/",
            user="0",
            exec_user=None,
            read_only=True,
            cap_drop=("ALL",),
            cap_add=("DAC_OVERRIDE",),
        )


def load_libraries(launch: Launch | None, policy: Policy) -> None:
    """Imports those that are slow to load, if a dependency, a service or the network needs them."""
    if policy.service or (launch and (launch.others if policy.network else launch.dependencies)):
        import conformance.backends.container.service
    if policy.network:
        import conformance.backends.container.simulated.wiring  # noqa: F401
