"""Starts one target's containers side by side, and gathers its evidence."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TypeVar

from conformance.backends.container.dependencies import accompanied
from conformance.backends.container.entering import enter
from conformance.backends.container.outlook import Outlook, read_outlook
from conformance.backends.container.resources import Stage
from conformance.backends.container.tree import make_stand_ins
from conformance.base.background import IMPORTING, background
from conformance.base.errors import Blocked, Obstacle
from conformance.model.evidence import NO_WORKSPACE, Entering, Evidence
from conformance.model.layout import Layout
from conformance.model.process import Process
from conformance.model.readings import Application, ProcessLimit
from conformance.model.routes import Reply
from conformance.model.service import Series
from conformance.probes.application import read_application
from conformance.probes.attempts import Crossing
from conformance.probes.mount_targets import as_the_launch_spells
from conformance.probes.network import read_network
from conformance.probes.readings import take_readings
from conformance.probes.target import Target
from conformance.probes.volume import write_to_new_volume
from conformance.sandbox.interface import Sandbox
from conformance.sandbox.limits import read_process_limit
from conformance.sandbox.proc import read_main_process
from conformance.sandbox.shell import Shell

T = TypeVar("T")
Progress = Callable[[str], None]
LimitReader = Callable[[Shell], ProcessLimit]
KILLED = 137


class _CommandEnded(Blocked):
    """The container that we entered by exec is gone, since its own command ended."""


@contextmanager
def observe(target: Target, progress: Progress) -> Iterator[Evidence]:
    """The evidence is there before the main container is removed, so that judging need not wait."""
    progress("starting")
    main: Future[Process] = Future()
    application = background(_application, target, main)
    outlook = background(_outlook, target)
    service = background(_service, target)

    def await_others() -> None:
        for work in (application, outlook, service):
            work.exception()

    def read_limit(shell: Shell) -> ProcessLimit:
        # A rootful engine counts nproc by uid, so the fork test would starve our other containers.
        if target.launch.ulimits and not target.engine.rootless:
            await_others()
        return read_process_limit(shell, target.launch)

    with ExitStack() as stack:
        stack.callback(await_others)
        stack.callback(main.cancel)
        try:
            evidence = _in_container(target, target.entering, stack, main, progress, read_limit)
        except _CommandEnded as ended:
            evidence = _in_container(target, Entering.REPLACED, stack, main, progress, read_limit)
            evidence = replace(evidence, notes=(*evidence.notes, ended.reason))
        bare = outlook.result()
        evidence = replace(evidence, network=bare.network or evidence.network, image=bare.image)
        evidence = replace(evidence, service=_outcome(service.result))
        evidence = replace(evidence, new_volume=_outcome(lambda: _volume(target, evidence)))
        yield replace(evidence, application=_outcome(application.result))


def gather(
    target: Target,
    sandbox: Sandbox,
    layout: Layout,
    crossing: Future[Crossing | None],
    process: Process,
    progress: Progress,
    read_limit: LimitReader,
) -> Evidence:
    """What is done in any sandbox, be it a container or a wrapper. The caller adds its own."""
    shell = sandbox.shell
    progress("reading the boundary")
    process = as_the_launch_spells(process, shell, [m.target for m in target.blueprint.mounts])
    readings = take_readings(shell, process, layout, target.blueprint)
    network = read_network(shell)
    planted = crossing.result()
    crossings = planted.attempt(sandbox, process, progress) if planted else NO_WORKSPACE
    return Evidence(
        target.entering,
        readings,
        read_limit(shell),
        crossings,
        network,
        image=None,
        application=None,
        service=None,
        new_volume=None,
        separate_terminal=False,
        anonymous_volumes=(),
    )


def plant(target: Target, layout: Layout) -> Crossing | None:
    return Crossing(target, layout, layout.workspace) if layout.workspace else None


def _in_container(
    target: Target,
    how: Entering,
    stack: ExitStack,
    main: Future[Process],
    progress: Progress,
    read_limit: LimitReader,
) -> Evidence:
    stand_ins = make_stand_ins(target.blueprint, target.scratch.folder())
    crossing = background(plant, target, stand_ins.layout)
    stack.callback(crossing.exception)
    stage = stack.enter_context(Stage(target.engine, target.scratch))
    launch = stack.enter_context(accompanied(stage, stand_ins.launch))
    ours = len(stage.containers)
    try:
        sandbox = enter(stage, launch, how)
        process = read_main_process(sandbox.shell)
        if not main.done():
            main.set_result(process)
        evidence = gather(
            target, sandbox, stand_ins.layout, crossing, process, progress, read_limit
        )
        # The last thing heard must show that the sandbox lived through everything before it.
        sandbox.shell.greet()
    except Blocked:
        if how is Entering.EXEC and stage.containers[ours:]:
            status = stage.containers[ours].exit_code()
            if status not in (None, KILLED):
                said = f"the launch's own command ended with status {status}, so it was replaced"
                raise _CommandEnded(said, "") from None
        raise
    return replace(
        evidence,
        entered=how,
        separate_terminal=not sandbox.exec_is_alike,
        anonymous_volumes=sandbox.container.anonymous_volumes,
    )


def _application(target: Target, main: Future[Process]) -> Application | None:
    launch = target.blueprint.launch
    if launch.entered_by_exec or not (launch.entrypoint or launch.command):
        return None
    with target.throwaway() as (stage, placed):
        return read_application(stage, placed, target.starts_as_root, main)


def _outlook(target: Target) -> Outlook:
    with Stage(target.engine, target.scratch) as stage:
        return read_outlook(stage, target.blueprint.launch)


def _service(target: Target) -> tuple[Series, ...] | None:
    if target.policy.service is None:
        return None
    with IMPORTING:
        from conformance.probes.service.observation import observe_service

    return observe_service(target, target.policy.service)


def _volume(target: Target, evidence: Evidence) -> Reply | None:
    plan = target.blueprint
    # A dependency may be what hands the volume over to the agent's user.
    if not (plan.workspace_volume and plan.workspace) or plan.dependencies:
        return None
    with target.throwaway() as (stage, launch):
        return write_to_new_volume(
            stage, launch, plan.workspace_volume, plan.workspace, evidence.entered
        )


def _outcome(work: Callable[[], T]) -> T | Obstacle:
    try:
        return work()
    except Blocked as error:
        return error.obstacle
