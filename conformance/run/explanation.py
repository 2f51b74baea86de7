"""What a launch was read as, worked out without starting anything. It holds no variable's value."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from conformance.backends.container.dependency_plan import gaps_of
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, inspect_image
from conformance.backends.container.mount_plan import draw
from conformance.backends.wrapper.advice import with_differences
from conformance.base.errors import Blocked
from conformance.launch.arguments import command_line
from conformance.launch.podman import as_engine_reads
from conformance.launch.secrecy import disarm, without_canaries
from conformance.model.launch import Form, Gap, Launch, Mount, Origin, Port
from conformance.model.policy import Policy
from conformance.model.request import Request


@dataclass(frozen=True)
class NamedVariable:
    name: str
    origin: Origin
    secret: bool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """`conformance explain --json` prints exactly this."""

    engine: str
    form: Form
    image: str
    #: As a command line.
    launch: str
    workspace: str | None
    read_only_paths: tuple[str, ...] = ()
    user: str | None = None
    workdir: str | None = None
    network: str | None = None
    read_only: bool = False
    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] | None = None
    mounts: tuple[Mount, ...] = ()
    ports: tuple[Port, ...] = ()
    environment: tuple[NamedVariable, ...] = ()
    #: The command line of each other service that starts.
    services: dict[str, str] = field(default_factory=dict)
    differences: tuple[str, ...] = ()
    #: The flags that fail at once.
    never_started: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()


def explain(request: Request, engine_name: str) -> Iterator[Explanation]:
    if request.launch and request.launch.form is Form.WRAPPER:
        yield _wrapper(disarm(request.launch))
        return
    try:
        engine = request.find_engine(engine_name)
    except Blocked as error:
        engine, absent = Engine(engine_name), error.reason
    else:
        absent = ""
    for launch in request.launches(engine):
        image, missing = (None, absent) if absent else _image(engine, launch)
        explanation = _container(launch, request.policy, engine, image)
        notes = [f"{missing}, so what the engine and the image add is not shown"] if missing else []
        yield replace(explanation, notes=(*explanation.notes, *notes))


def _image(engine: Engine, launch: Launch) -> tuple[Image | None, str]:
    try:
        return inspect_image(engine, launch.image), ""
    except Blocked as error:
        return None, error.reason


def _wrapper(launch: Launch) -> Explanation:
    return Explanation(
        engine=Form.WRAPPER,
        form=launch.form,
        image=launch.image,
        launch=command_line(launch, Form.WRAPPER),
        workspace="{workspace}",
        differences=with_differences(launch).differences,
        notes=("what it mounts, and where, is found out by starting it: `conformance run`",),
    )


def _container(launch: Launch, policy: Policy, engine: Engine, image: Image | None) -> Explanation:
    if image and launch.form is Form.DEVCONTAINER:
        from conformance.launch.devcontainer import with_image_metadata

        launch = with_image_metadata(launch, image.labels, os.environ)
    launch = disarm(as_engine_reads(launch, engine))
    blueprint = draw(launch, policy, engine, image.workdir if image else "")
    return Explanation(
        engine=engine.name,
        form=launch.form,
        image=launch.image,
        launch=command_line(launch, engine),
        workspace=blueprint.workspace,
        read_only_paths=blueprint.read_only,
        user=launch.exec_user or launch.user,
        workdir=launch.workdir,
        network=launch.network,
        read_only=launch.read_only,
        entrypoint=launch.entrypoint and tuple(map(without_canaries, launch.entrypoint)),
        command=launch.command and tuple(map(without_canaries, launch.command)),
        mounts=launch.mounts,
        ports=launch.ports,
        environment=tuple(NamedVariable(v.name, v.origin, v.secret) for v in launch.environment),
        services={each.name: command_line(each.launch, engine) for each in launch.dependencies},
        differences=blueprint.launch.differences,
        never_started=tuple(breach.flag for breach in blueprint.breaches if breach.fatal),
        gaps=gaps_of(blueprint),
        notes=(
            *(part.obstacle.reason for part in blueprint.unscanned),
            *(f"not measured: {each}" for each in blueprint.launch.not_measured),
        ),
    )
