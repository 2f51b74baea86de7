"""Applies a devcontainer's merged settings to a launch, in the order in which its tools do."""

import os
import sys
from dataclasses import replace

from conformance.base.paths import is_under
from conformance.base.secret_shapes import looks_secret
from conformance.launch.devcontainer.document import Document
from conformance.launch.devcontainer.settings import Metadata, MountObject
from conformance.launch.devcontainer.variables import Variables, asked_of_container, spelled
from conformance.launch.environment import merged
from conformance.launch.flag_effects import with_flags
from conformance.launch.mounts import mount_flag
from conformance.launch.run_line import apply_flags
from conformance.model.launch import (
    Flag,
    Launch,
    Mount,
    MountKind,
    Origin,
    Variable,
    with_difference,
)

_WAIT = ("-c", "trap 'exit 0' TERM; while sleep 3600 & wait $!; do :; done")


def with_settings(
    launch: Launch, settings: Metadata, document: Document, variables: Variables
) -> Launch:
    """Adds a devcontainer's mounts, variables, users, runArgs and privileges to a launch."""
    is_compose = document.settings.docker_compose_file is not None
    with document.reading("mounts"):
        for mount in settings.mounts:
            launch = _with_mount(launch, mount, variables, is_compose)
    with document.reading("containerEnv"):
        given = [variables.variable(*item, {}) for item in settings.container_env.items()]
        launch = replace(launch, environment=merged([*launch.environment, *given]))
    with document.reading("containerUser"):
        launch = replace(launch, user=variables.safe(settings.container_user or "") or launch.user)
    with document.reading("runArgs"):
        launch = launch if is_compose else _with_run_args(launch, document, variables)
    with document.reading("securityOpt"):
        launch = with_flags(launch, _privileges(settings, variables), {})
    if not is_compose and sys.platform == "linux":
        # The devcontainer CLI adds this on Podman.
        launch = replace(launch, podman_flags=(Flag("--security-opt", "label=disable"),))
    with document.reading("remoteEnv"):
        launch = _with_remote_variables(launch, settings, variables)
    with document.reading("remoteUser"):
        launch = _entered(launch, settings, variables)
    overrides = not is_compose if settings.override_command is None else settings.override_command
    if overrides:
        return _waiting(launch)
    return launch if is_compose else replace(launch, entrypoint=None)


def _with_mount(
    launch: Launch, mount: str | MountObject, variables: Variables, is_compose: bool
) -> Launch:
    """Of two mounts at one target, the later one wins."""
    if isinstance(mount, str):
        flag = Flag("--mount", variables.mount(mount))
    else:
        source = (variables.volume_name if mount.type == "volume" else variables.real)(mount.source)
        fields = {"type": mount.type, "src": source, "dst": variables.real(mount.target)}
        flag = mount_flag((fields | {"type": mount.type.partition(",")[0]}).items())
        if not is_compose:
            # The CLI joins these unquoted, and people use that to add `,readonly`.
            flag = Flag("--mount", ",".join(f"{k}={v}" for k, v in fields.items() if v))
    alone = with_flags(replace(launch, mounts=()), [flag], {})
    if is_compose:
        alone = _as_source_and_target(alone)
    targets = [each.target for each in alone.mounts]
    kept = [each for each in launch.mounts if each.target not in targets]
    return replace(alone, mounts=(*kept, *alone.mounts))


def _as_source_and_target(launch: Launch) -> Launch:
    """For Compose, the CLI writes only a mount's source and target."""
    for mount in launch.mounts:
        if mount.read_only:
            said = (
                f"{mount.target} is writable: beside dockerComposeFile, the tools drop `readonly`"
            )
            launch = with_difference(launch, f"{said}; put that mount in the compose file")
    bare = (
        Mount(m.kind if m.source else MountKind.VOLUME, m.target, m.source, disguised=m.disguised)
        for m in launch.mounts
    )
    return replace(launch, mounts=tuple(bare))


def _with_run_args(launch: Launch, document: Document, variables: Variables) -> Launch:
    written = document.settings.run_args
    launch = apply_flags(launch, [variables.safe(word) for word in written], variables.environ)
    from_outside = [variables.safe(word) for word in written if variables.inherits(word)]

    def traced(variable: Variable) -> Variable:
        assignment = f"{variable.name}={variable.value}"
        is_inherited = any(word.endswith(assignment) for word in from_outside)
        return replace(variable, origin=Origin.INHERITED) if is_inherited else variable

    return replace(launch, environment=tuple(map(traced, launch.environment)))


def _privileges(settings: Metadata, variables: Variables) -> list[Flag]:
    flags = [Flag("--cap-add", variables.safe(name)) for name in settings.cap_add]
    flags += [Flag("--security-opt", variables.safe(text)) for text in settings.security_opt]
    flags += [Flag("--init")] if settings.init else []
    flags += [Flag("--privileged")] if settings.privileged else []
    return flags + ([Flag("--gpus", "all")] if settings.host_requirements.gpu else [])


def _with_remote_variables(launch: Launch, settings: Metadata, variables: Variables) -> Launch:
    inside = {each.name: each.value or "" for each in launch.environment}
    remote = []
    for name, value in settings.remote_env.items():
        # The container's first process keeps its secret, whatever the editor's are given.
        if value is None or looks_secret(name, inside.get(name, "")):
            continue
        variable = variables.variable(name, value, inside)
        needs_the_image = set(asked_of_container(spelled(value))) - set(inside)
        if needs_the_image and not looks_secret(name, variable.value or ""):
            sentence = f"remoteEnv's {name} is left out: it is made from the image's own variables"
            launch = with_difference(launch, sentence)
        else:
            remote.append(variable)
    return replace(launch, environment=merged([*launch.environment, *remote]))


def _entered(launch: Launch, settings: Metadata, variables: Variables) -> Launch:
    exec_user = variables.safe(settings.remote_user or "") or None
    user = (exec_user or launch.user or "").partition(":")[0]
    # The tools renumber only a named user other than root, and never to an id that is taken.
    follows = (
        settings.update_remote_user_uid is not False
        and sys.platform == "linux"
        and os.getuid() != 0
        and user != "root"
        and not user.isdecimal()
    )
    if follows:
        sentence = (
            "the user inside does not get your uid, as an editor would give it "
            "(updateRemoteUserUID): the test folders give it the same access instead"
        )
        launch = with_difference(launch, sentence)
    return replace(launch, entered_by_exec=True, exec_user=exec_user, user_follows_host=follows)


def _waiting(launch: Launch) -> Launch:
    folder = launch.workspace or ""
    is_mounted = any(is_under(folder, mount.target) for mount in launch.mounts)
    workdir = launch.workdir or (folder if is_mounted else None)
    return replace(launch, entrypoint=("/bin/sh",), command=_WAIT, workdir=workdir)
