"""Prepares a container launch: its image, its mounts, and how to enter it."""

import os
from concurrent.futures import wait
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.backends.container.absence import Entrypoint, without_absent
from conformance.backends.container.asking import Question
from conformance.backends.container.baked import baked_secrets, without_baked_secrets
from conformance.backends.container.cleaning import remove_recorded
from conformance.backends.container.confine import offline
from conformance.backends.container.dependency_plan import (
    make_images,
    unreproducible_in,
    with_pinned_dependencies,
)
from conformance.backends.container.engine import Engine, find_engine
from conformance.backends.container.explanation import explain
from conformance.backends.container.health import diagnose
from conformance.backends.container.host_mounts import refuse_copies
from conformance.backends.container.image import Image, MissingImage, inspect_image
from conformance.backends.container.mount_plan import plan_mounts
from conformance.backends.container.prepared import PreparedContainer, load_libraries
from conformance.backends.container.sharing import shared_scratch
from conformance.backends.container.ways_out import with_neighbours_started
from conformance.base.background import background
from conformance.base.errors import Blocked, Obstacle
from conformance.launch.podman import as_engine_reads, with_the_editors_ids
from conformance.launch.seccomp import profile_of
from conformance.launch.secrecy import with_canaries
from conformance.model.engine import Diagnosis, EngineFacts
from conformance.model.evidence import Entering
from conformance.model.explanation import Explanation
from conformance.model.launch import Form, Launch
from conformance.model.look import Look
from conformance.model.mount_plan import MountPlan
from conformance.model.policy import Policy, is_simulated
from conformance.model.run_plan import Declared, Request
from conformance.sandbox.backend import OnStage, Prepared, Purpose
from conformance.sandbox.scratch import Scratch


@dataclass(frozen=True)
class ContainerBackend:
    """Docker or Podman, as a `Backend`."""

    program: str

    def diagnose(self, scratch: Scratch) -> Diagnosis:
        return diagnose(self.program, scratch)

    def load(self, request: Request) -> None:
        load_libraries(request.launch, request.policy)

    def engine(self, request: Request) -> EngineFacts:
        return find_engine(self.program, or_stand_in=request.engine_is_the_lines).facts

    def explain(self, engine: EngineFacts, launch: Launch, policy: Policy) -> Explanation:
        return explain(Engine.of(engine), launch, policy)

    def prepare(
        self, engine: EngineFacts, launch: Launch, request: Request, scratch: Scratch, say: OnStage
    ) -> Prepared:
        prepared = _read(Engine.of(engine), launch, request, scratch)
        try:
            if not prepared.unstartable:
                prepared = _equipped(prepared)
                if prepared.launch.dependencies:
                    say("trying the other services")
                    prepared = prepared.with_dependencies_tried()
                prepared = _with_entering(prepared, request, say)
        except Blocked as error:
            prepared = replace(prepared, unstartable=error.obstacle)
        return _noting_the_absent(prepared, request.policy)

    def clean(self, scratch: Path) -> list[Path]:
        remove_recorded(Engine(self.program), scratch)
        return []


def _read(engine: Engine, launch: Launch, request: Request, scratch: Scratch) -> PreparedContainer:
    """All that is settled before a container is started."""
    launch, absent = as_engine_reads(with_neighbours_started(launch, request.policy), engine), None
    unmade = make_images(engine, launch, build=request.build, pull=request.pull)
    try:
        image = inspect_image(engine, launch.image)
    except MissingImage as error:
        # What the launch itself shows is still judged.
        image, absent = Image(id=""), error.obstacle
    if launch.form is Form.DEVCONTAINER:
        from conformance.launch.devcontainer import with_image_metadata

        launch = as_engine_reads(with_image_metadata(launch, image.labels, os.environ), engine)
        launch = with_the_editors_ids(launch, engine, image.user)
    baked = background(lambda: Look((), (absent,)) if absent else baked_secrets(engine, image))
    launch, absent_services = with_pinned_dependencies(launch, engine, unmade)
    launch = with_canaries(launch)
    mount_plan = plan_mounts(
        without_baked_secrets(_pinned(launch, image), image), request.policy, engine, image.workdir
    )
    launch = replace(launch, unreproducible=unreproducible_in(mount_plan))
    unstartable = absent or _unstartable(launch, mount_plan) or _unspellable(mount_plan, engine)
    if not unstartable:
        try:
            scratch = shared_scratch(engine, scratch, image.id)
        except Blocked as error:
            unstartable = error.obstacle
    return PreparedContainer(
        engine=engine.facts,
        launch=launch,
        mount_plan=mount_plan,
        declared=Declared(
            image_id=image.id,
            image_digest=image.digest,
            user=image.user,
            volumes=image.volumes,
            exposed_ports=image.exposed_ports,
            baked_secrets=baked.result(),
            seccomp_profile=profile_of(launch, engine.seccomp_profile),
        ),
        unstartable=unstartable,
        purposes=_purposes(mount_plan, request.policy),
        scratch=scratch,
        policy=request.policy,
        absent=absent_services,
    )


def _noting_the_absent(prepared: PreparedContainer, policy: Policy) -> PreparedContainer:
    launch, stalled = prepared.launch, None
    if prepared.entering is Entering.EXEC and not launch.entered_by_exec:
        stalled = Entrypoint(prepared.starts_as_root)
    mount_plan, parts = without_absent(prepared.mount_plan, prepared.absent, policy, stalled)
    launch = replace(launch, unreproducible=(*launch.unreproducible, *parts))
    return replace(prepared, launch=launch, mount_plan=mount_plan)


def _purposes(mount_plan: MountPlan, policy: Policy) -> frozenset[Purpose]:
    launch = mount_plan.launch
    applies = {
        Purpose.OWN_COMMAND: not launch.entered_by_exec and (launch.entrypoint or launch.command),
        # A dependency may be what hands the volume over to the agent's user.
        Purpose.NEW_VOLUME: mount_plan.workspace_volume and not mount_plan.dependencies,
        Purpose.SERVICE: policy.service,
        Purpose.NETWORK: is_simulated(launch, policy)
        and launch.command
        and not launch.entered_by_exec,
    }
    return frozenset(each for each in Purpose if applies.get(each, True))


def _equipped(prepared: PreparedContainer) -> PreparedContainer:
    """Neither of these starts a container, so they go side by side."""
    equipping = background(prepared.equipped)
    try:
        _refuse_hidden_mounts(prepared)
    finally:
        wait([equipping])
    return equipping.result()


def _refuse_hidden_mounts(prepared: PreparedContainer) -> None:
    """Podman lists the binds of containers.conf only for a container that has no -v of its own."""
    if prepared.engine.flavour.hides_mounts:
        given = prepared.mount_plan.launch
        bare = Launch(given.image, given.form, given.project, entrypoint=("sh",))
        with prepared.resources() as resources:
            refuse_copies(resources.engine)
            resources.create(offline(bare))


def _with_entering(
    prepared: PreparedContainer, request: Request, say: OnStage
) -> PreparedContainer:
    if prepared.launch.entered_by_exec:
        return replace(prepared, entering=Entering.EXEC)
    if not prepared.mount_plan.launch.entrypoint:
        return prepared
    policy = request.policy
    # As root or with [network], its own command is read beside the routes', so neither goes first.
    in_step = prepared.starts_as_root or policy.network
    if not (in_step or policy.service or prepared.launch.dependencies):
        return replace(prepared, question=Question(drives_agents=request.agents != ()))
    say("asking the entrypoint to take a command")
    return prepared.with_entrypoint_tried()


def _pinned(launch: Launch, image: Image) -> Launch:
    """By id, so that a tag that moves cannot make one run test two images."""
    if launch.entrypoint is not None:
        return replace(launch, image=image.id, command=launch.command or ())
    command = launch.command or image.command
    return replace(launch, image=image.id, entrypoint=image.entrypoint or None, command=command)


def _unstartable(launch: Launch, mount_plan: MountPlan) -> Obstacle | None:
    if fatal := [access.flag for access in mount_plan.host_access if access.fatal]:
        flags = " and ".join(fatal)
        return Obstacle(f"a launch with {flags} is never started", f"remove {flags}")
    if unreproducible := [part for part in launch.unreproducible if not part.promises]:
        reasons = (
            part.reason if part.what in part.reason else f"{part.what}: {part.reason}"
            for part in unreproducible
        )
        fixes = dict.fromkeys(part.fix for part in unreproducible)
        return Obstacle("; ".join(reasons), "; ".join(fixes))
    return None


def _unspellable(mount_plan: MountPlan, engine: Engine) -> Obstacle | None:
    """Both engines keep a container's settings as JSON, which changes every such byte."""
    for path in (path for mount in mount_plan.mounts for path in (mount.source, mount.target)):
        if os.fsencode(path).decode(errors="replace") != path:
            reason = f"the name {path} is not UTF-8, so {engine.name} would mount another"
            return Obstacle(reason, "rename it in UTF-8, as `convmv -f latin1 -t utf8` does")
    return None
