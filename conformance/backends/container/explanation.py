"""Works out how an engine reads a launch, without starting anything."""

import os

from conformance.backends.container.absence import Absence, without_absent
from conformance.backends.container.dependency_plan import (
    unread_dependencies,
    unreproducible_in,
    with_pinned_dependencies,
)
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, inspect_image
from conformance.backends.container.mount_plan import plan_mounts
from conformance.backends.container.ways_out import with_neighbours_started
from conformance.base.errors import Blocked
from conformance.launch.arguments import command_line
from conformance.launch.podman import as_engine_reads, with_the_editors_ids
from conformance.launch.secrecy import with_canaries, without_canaries
from conformance.model.explanation import Explanation, NamedVariable
from conformance.model.launch import Form, Launch
from conformance.model.policy import Policy


def explain(engine: Engine, launch: Launch, policy: Policy) -> Explanation:
    """Reads the launch with its image's settings, if the engine answers and has that image."""
    try:
        image = inspect_image(engine, launch.image) if engine.version else None
    except Blocked as error:
        return _container(launch, policy, engine, None).lacking(error.reason)
    return _container(launch, policy, engine, image)


def _container(launch: Launch, policy: Policy, engine: Engine, image: Image | None) -> Explanation:
    if image and launch.form is Form.DEVCONTAINER:
        from conformance.launch.devcontainer import with_image_metadata

        launch = with_image_metadata(launch, image.labels, os.environ)
        launch = with_the_editors_ids(launch, engine, image.user)
    launch = with_canaries(as_engine_reads(with_neighbours_started(launch, policy), engine))
    mount_plan = plan_mounts(launch, policy, engine, image.workdir if image else "")
    mount_plan, lacked = without_absent(mount_plan, _absent(launch, engine, image), policy)
    return Explanation(
        engine=engine.name,
        form=launch.form,
        image=launch.image,
        launch=command_line(launch, engine),
        workspace=mount_plan.workspace,
        read_only_paths=mount_plan.read_only,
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
        differences=mount_plan.launch.differences,
        never_started=tuple(access.flag for access in mount_plan.host_access if access.fatal),
        gaps=(*unreproducible_in(mount_plan), *lacked),
        notes=(
            *(part.obstacle.reason for part in mount_plan.unscanned),
            *(f"not measured: {each}" for each in mount_plan.launch.not_measured),
        ),
    )


def _absent(launch: Launch, engine: Engine, image: Image | None) -> dict[str, Absence]:
    """Where the launch's own image is still to be made, so may the others' be."""
    return with_pinned_dependencies(launch, engine, {})[1] if image else unread_dependencies(launch)
