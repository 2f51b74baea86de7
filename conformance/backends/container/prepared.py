"""Starts a prepared container launch, in the shape that each purpose needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from conformance.backends.container.absence import Absence
from conformance.backends.container.advice import advise
from conformance.backends.container.confine import offline
from conformance.backends.container.correction import corrected
from conformance.backends.container.dependencies import try_dependencies, with_dependencies
from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.entering import enter, takes_a_command
from conformance.backends.container.networks import our_network
from conformance.backends.container.resources import Resources
from conformance.backends.container.tree import StandIns, make_stand_ins
from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.evidence import Entering
from conformance.model.launch import Launch, has_engine_network
from conformance.model.layout import NOTHING_PLANTED
from conformance.model.mount_plan import MountPlan
from conformance.model.policy import Service
from conformance.model.results import Check
from conformance.sandbox.backend import CommandEnded, Plant, Prepared, Purpose
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.shell import ShellGone

_KILLED = 137


@dataclass(frozen=True, kw_only=True)
class PreparedContainer(Prepared):
    """A launch whose image is pinned. Each start gets stand-ins and resources of its own."""

    service: Service | None
    #: By name, the dependencies that every start leaves out.
    absent: Mapping[str, Absence]
    entering: Entering = Entering.ENTRYPOINT

    def load(self) -> None:
        load_managed(self.launch, self.service)

    @contextmanager
    def start(self, purpose: Purpose, plant: Plant | None = None) -> Iterator[Sandbox]:
        with self.resources() as resources:
            if purpose is Purpose.BARE:
                yield enter(resources, self._bare(resources), NOTHING_PLANTED, Entering.REPLACED)
            elif purpose is Purpose.SERVICE and self.service:
                from conformance.backends.container.service import serving, with_outside

                stand_ins = self._stand_ins(with_outside(self.mount_plan), plant)
                with serving(resources, self.mount_plan.launch, stand_ins, self.service) as sandbox:
                    yield sandbox
            elif purpose is Purpose.ALONE:
                stand_ins = self._stand_ins(self.mount_plan, plant)
                yield enter(resources, offline(stand_ins.launch), stand_ins.layout, self.entering)
            else:
                stand_ins = self._stand_ins(self.mount_plan, plant)
                with (
                    with_dependencies(resources, stand_ins.launch) as launch,
                    self._watched(resources, purpose),
                ):
                    if purpose is Purpose.NEW_VOLUME:
                        launch = self._with_new_volume(launch)
                    yield enter(resources, launch, stand_ins.layout, self._way_in(purpose))

    def advise(self, advice: Advice) -> str:
        return advise(advice, self.engine)

    def corrected(self, checks: Sequence[Check]) -> str | None:
        return corrected(self.launch, self.mount_plan, checks, self.engine)

    def resources(self) -> Resources:
        """Gives an empty set of resources on this launch's engine."""
        return Resources(Engine.of(self.engine), self.scratch)

    def with_dependencies_tried(self) -> "PreparedContainer":
        """Starts the dependencies once, and leaves those that do not run out of later starts."""
        if self.absent.keys() >= self.mount_plan.dependencies.keys():
            return self
        launch = self._stand_ins(self.mount_plan, None).launch
        with self.resources() as resources:
            return replace(self, absent={**self.absent, **try_dependencies(resources, launch)})

    def entrypoint_takes_a_command(self) -> bool:
        """Starts the launch once, to learn whether its entrypoint runs a given command."""
        launch = self._stand_ins(self.mount_plan, None).launch
        with self.resources() as resources, with_dependencies(resources, launch) as placed:
            return takes_a_command(resources, placed)

    def _stand_ins(self, mount_plan: MountPlan, plant: Plant | None) -> StandIns:
        stand_ins = make_stand_ins(mount_plan, self.scratch.folder())
        if plant:
            plant(stand_ins.layout)
        running = tuple(e for e in stand_ins.launch.dependencies if e.name not in self.absent)
        return replace(stand_ins, launch=replace(stand_ins.launch, dependencies=running))

    def _way_in(self, purpose: Purpose) -> Entering:
        if purpose is Purpose.OWN_COMMAND:
            return Entering.EXEC
        # An entrypoint may be what sets PATH, or the agent's settings folder.
        if purpose is Purpose.DISCOVERY and self.entering is not Entering.ENTRYPOINT:
            return Entering.REPLACED
        return self.entering

    @contextmanager
    def _watched(self, resources: Resources, purpose: Purpose) -> Iterator[None]:
        """Raises CommandEnded where that is why the next container cannot be measured."""
        ours = len(resources.containers)
        try:
            yield
        except Blocked as error:
            # An own command that has ended can pass, so a mere time-out must not stand for that.
            is_gone = isinstance(error, ShellGone | EngineRefused)
            may_end = purpose is Purpose.ROUTES or (purpose is Purpose.OWN_COMMAND and is_gone)
            if may_end and self._way_in(purpose) is Entering.EXEC and resources.containers[ours:]:
                status = resources.containers[ours].exit_code()
                if status is not None and (status, purpose) != (_KILLED, Purpose.ROUTES):
                    raise CommandEnded(status, replace(self, entering=Entering.REPLACED)) from None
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


def load_managed(launch: Launch | None, service: Service | None) -> None:
    """Imports testcontainers, which is slow to load, if a dependency or a service needs it."""
    if service or (launch and launch.dependencies):
        import conformance.backends.container.service  # noqa: F401
