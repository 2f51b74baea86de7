"""Plans a wrapper. It says nothing of what it mounts, so a first start finds that out."""

import os
import posixpath
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.backends.container.backend import with_agents
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image
from conformance.backends.wrapper.advice import advice, with_differences
from conformance.backends.wrapper.engines import EngineCalled, refuse_engine_calls
from conformance.backends.wrapper.launcher import WrapperLauncher
from conformance.backends.wrapper.leftovers import record_outside
from conformance.backends.wrapper.mount_plan import draw, lay_out
from conformance.backends.wrapper.mount_trace import View, look_around
from conformance.backends.wrapper.sources import look_at_sources, real_secret_files
from conformance.backends.wrapper.starting import prepare, shake_hands
from conformance.backends.wrapper.tree import StandIns, make_stand_ins
from conformance.base.errors import Blocked
from conformance.launch.secrecy import disarm
from conformance.model.evidence import Entering
from conformance.model.launch import Form, Launch
from conformance.model.layout import Zone
from conformance.model.look import Look
from conformance.model.mounts import behind
from conformance.model.request import Request
from conformance.probes.target import Target
from conformance.sandbox.scratch import Scratch
from conformance.stand_ins import watch

ENGINE = Engine(Form.WRAPPER.value, kernel=os.uname().release)


def plan_wrapper(
    request: Request, launch: Launch, scratch: Scratch, progress: Callable[[str], None]
) -> Target:
    if sys.platform != "linux":
        raise Blocked("a wrapper is measured through Linux's /proc", "run this on Linux")
    stand_ins = make_stand_ins(scratch, launch.project, request.policy)
    try:
        return _plan(request, with_differences(disarm(launch)), scratch, stand_ins, progress)
    except EngineCalled:
        raise
    except Blocked as error:
        refuse_engine_calls(stand_ins, error.reason)
        raise Blocked(stand_ins.name_in(error.reason), advice(error.fix)) from None


def _plan(
    request: Request,
    launch: Launch,
    scratch: Scratch,
    stand_ins: StandIns,
    progress: Callable[[str], None],
) -> Target:
    wrapper = prepare(launch.wrapper, launch.project, stand_ins, scratch)
    progress("asking the wrapper to run a command")
    shake_hands(wrapper)
    with wrapper.shell() as shell:
        view = look_around(shell, stand_ins)
        refuse_engine_calls(stand_ins)
        if view.is_a_container:
            raise EngineCalled("starts or enters a container")
        sources, left_out = look_at_sources(shell, view, stand_ins, request.policy)
        launch = replace(launch, not_measured=(*launch.not_measured, *left_out))
        blueprint = draw(launch, request.policy, view, sources, stand_ins)
        layout = lay_out(blueprint, view, sources, stand_ins)
        secret_files = real_secret_files(shell, view, sources, stand_ins)
        target = Target(
            label=ENGINE.name,
            engine=ENGINE,
            image=Image(id=""),
            launch=replace(launch, gaps=blueprint.launch.gaps),
            blueprint=blueprint,
            policy=request.policy,
            scratch=scratch,
            report_folder=request.report_folder,
            seed=request.seed,
            baked_secrets=Look((), ()),
            seccomp_profile=None,
            entering=Entering.WRAPPER,
            launcher=WrapperLauncher(wrapper, stand_ins, view, layout, secret_files),
        )
        if request.agents != ():
            progress("looking for agents")
            target = with_agents(target, request, shell)
    for place in layout.places.values():
        with suppress(FileExistsError):
            watch.plant(place.host / layout.ours, {})
    _record_strays(target, view, stand_ins)
    return target


def _record_strays(target: Target, view: View, stand_ins: StandIns) -> None:
    """Where a real folder is writable, an attempt lands in it, and may be cut short there."""
    aimed = {each.goal.name for each in target.attempts if each.goal.zone is Zone.ROOT}
    guarded = target.blueprint.read_only
    beneath = {m.target for m in view.mounts if m.target.startswith(guarded)}
    # An agent's tool makes the folders on its way: those of `../` and of the host's own path.
    above = posixpath.dirname(view.workspace or "/")
    folders = {*aimed, *guarded, *beneath, "/tmp", above, posixpath.dirname(above)}
    stems = [posixpath.join(folder, stand_ins.ours) for folder in folders]
    for stem in (*stems, str(stand_ins.top)):
        host = behind(view.mounts, stem) or ""
        if posixpath.basename(host) == posixpath.basename(stem) and not stand_ins.holds(host):
            record_outside(target.scratch.path, Path(host))
