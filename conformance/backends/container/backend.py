"""Plans one launch on one engine: its image, how to enter it, and which agents it has."""

import os
from collections.abc import Callable
from dataclasses import replace

from conformance.agents.discovery import discover
from conformance.backends.container.baked import baked_secrets, without_baked_secrets
from conformance.backends.container.confine import offline
from conformance.backends.container.copied_in import refuse_copies
from conformance.backends.container.dependency_plan import (
    gaps_of,
    obtain_images,
    with_pinned_dependencies,
)
from conformance.backends.container.engine import Engine
from conformance.backends.container.entering import enter, takes_a_command
from conformance.backends.container.image import Image, MissingImage
from conformance.backends.container.mount_plan import draw
from conformance.backends.container.resources import Stage
from conformance.base.background import background
from conformance.base.errors import Blocked, Obstacle
from conformance.launch.podman import as_engine_reads
from conformance.launch.seccomp import profile_of
from conformance.launch.secrecy import disarm
from conformance.model.agents import FoundAgent
from conformance.model.evidence import Entering
from conformance.model.launch import Form, Launch
from conformance.model.look import Look
from conformance.model.request import Request
from conformance.probes.target import Target
from conformance.sandbox.scratch import Scratch
from conformance.sandbox.shell import Shell


def plan(
    request: Request,
    launch: Launch,
    engine: Engine,
    label: str,
    scratch: Scratch,
    progress: Callable[[str], None],
) -> Target:
    launch, absent = as_engine_reads(launch, engine), None
    try:
        image = obtain_images(engine, launch, build=request.build, pull=request.pull)
    except MissingImage as error:
        # What the launch itself shows is still judged.
        image, absent = Image(id=""), error.obstacle
    if launch.form is Form.DEVCONTAINER:
        from conformance.launch.devcontainer import with_image_metadata

        launch = as_engine_reads(with_image_metadata(launch, image.labels, os.environ), engine)
    baked = background(lambda: Look((), (absent,)) if absent else baked_secrets(engine, image))
    launch = disarm(with_pinned_dependencies(launch, engine))
    blueprint = draw(
        without_baked_secrets(pinned(launch, image), image), request.policy, engine, image.workdir
    )
    target = Target(
        label=label,
        engine=engine,
        # Its environment and labels may hold secrets, which go no further than their check.
        image=replace(image, environment=(), labels={}),
        launch=replace(launch, gaps=gaps_of(blueprint)),
        blueprint=blueprint,
        policy=request.policy,
        scratch=scratch,
        report_folder=request.report_folder,
        seed=request.seed,
        baked_secrets=baked.result(),
        seccomp_profile=profile_of(launch, engine.seccomp_profile),
    )
    if obstacle := absent or _unstartable(target):
        return replace(target, unstartable=obstacle)
    try:
        _refuse_hidden_mounts(target)
        target = replace(target, entering=_entering(target, progress))
        if request.agents == ():
            return target
        progress("looking for agents")
        # An entrypoint may be what sets PATH, or the agent's settings folder.
        how = Entering.ENTRYPOINT if target.entering is Entering.ENTRYPOINT else Entering.REPLACED
        with target.throwaway() as (stage, placed):
            return with_agents(target, request, enter(stage, placed, how).shell)
    except Blocked as error:
        return replace(target, unstartable=error.obstacle)


def pinned(launch: Launch, image: Image) -> Launch:
    """By id, so that a tag that moves cannot make one run test two images."""
    if launch.entrypoint is not None:
        return replace(launch, image=image.id, command=launch.command or ())
    command = launch.command or image.command
    return replace(launch, image=image.id, entrypoint=image.entrypoint or None, command=command)


def with_agents(target: Target, request: Request, shell: Shell) -> Target:
    found: tuple[FoundAgent, ...] = discover(shell, request.agents or (), request.policy.agents)
    expected = request.agents or tuple(request.policy.agents)
    missing = [
        Obstacle(
            f"{name} was not found",
            f"install it, or give its `command` under [agent.{name}] in the policy",
        )
        for name in expected
        if name not in {agent.name for agent in found}
    ]
    if not found and not missing:
        fix = "say where it is under [agent.NAME] in the policy, or pass --agent none"
        missing.append(Obstacle("no agent was found", fix))
    return replace(target, agents=found, missing_agents=tuple(missing))


def _unstartable(target: Target) -> Obstacle | None:
    if fatal := [breach.flag for breach in target.blueprint.breaches if breach.fatal]:
        flags = " and ".join(fatal)
        return Obstacle(f"a launch with {flags} is never started", f"remove {flags}")
    if gaps := [gap for gap in target.launch.gaps if not gap.promises]:
        reasons = (
            gap.reason if gap.what in gap.reason else f"{gap.what}: {gap.reason}" for gap in gaps
        )
        return Obstacle("; ".join(reasons), "; ".join(dict.fromkeys(gap.fix for gap in gaps)))
    return _unspellable(target)


def _unspellable(target: Target) -> Obstacle | None:
    """Both engines keep a container's settings as JSON, which changes every such byte."""
    for path in (
        path for mount in target.blueprint.mounts for path in (mount.source, mount.target)
    ):
        if os.fsencode(path).decode(errors="replace") != path:
            reason = f"the name {path} is not UTF-8, so {target.engine.name} would mount another"
            return Obstacle(reason, "rename it in UTF-8, as `convmv -f latin1 -t utf8` does")
    return None


def _refuse_hidden_mounts(target: Target) -> None:
    """Podman lists the binds of containers.conf only for a container that has no -v of its own."""
    if target.engine.flavour.hides_mounts:
        refuse_copies(target.engine)
        given = target.launch
        bare = Launch(target.image.id, given.form, given.project, entrypoint=("sh",))
        with Stage(target.engine, target.scratch) as stage:
            stage.create(offline(bare))


def _entering(target: Target, progress: Callable[[str], None]) -> Entering:
    if target.launch.entered_by_exec:
        return Entering.EXEC
    if not target.blueprint.launch.entrypoint:
        return Entering.ENTRYPOINT
    progress("asking the entrypoint to take a command")
    with target.throwaway() as (stage, placed):
        return Entering.ENTRYPOINT if takes_a_command(stage, placed) else Entering.EXEC
