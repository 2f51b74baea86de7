"""What Podman reads otherwise than Docker, in one and the same launch."""

import sys
from dataclasses import replace

from conformance.launch.flag_effects import with_flags
from conformance.model.engine import EngineFacts
from conformance.model.launch import Form, Launch, with_difference


def as_engine_reads(launch: Launch, engine: EngineFacts) -> Launch:
    """Gives the launch and its other services as this engine would start them."""
    if not engine.flavour.podman_flags:
        return launch
    launch = with_flags(launch, launch.podman_flags, {}) if launch.podman_flags else launch
    for mount in launch.mounts:
        if mount.writable_on_podman:
            said = f"{mount.target} is writable: Podman takes only `readonly` or `readonly=true`"
            launch = with_difference(launch, said)
    return replace(
        launch,
        podman_flags=(),
        mounts=tuple(
            replace(each, read_only=False, writable_on_podman=False)
            if each.writable_on_podman
            else each
            for each in launch.mounts
        ),
        dependencies=tuple(
            replace(each, launch=as_engine_reads(each.launch, engine))
            for each in launch.dependencies
        ),
        neighbours=tuple(
            replace(each, launch=as_engine_reads(each.launch, engine)) for each in launch.neighbours
        ),
    )


def with_the_editors_ids(launch: Launch, engine: EngineFacts, image_user: str) -> Launch:
    """Adds the keep-id that the devcontainer CLI gives any user but root, on Podman and Linux."""
    user = launch.exec_user or launch.user or image_user or "root"
    is_mapped = launch.userns or any(f.name in ("--uidmap", "--gidmap") for f in launch.flags)
    is_single = launch.form is Form.DEVCONTAINER and not launch.service
    if not (engine.keeps_id and is_single and sys.platform == "linux"):
        return launch
    return launch if is_mapped or user in ("root", "0") else replace(launch, userns="keep-id")
