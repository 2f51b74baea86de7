"""Prepares a wrapper. It says nothing of what it mounts, so it is started to find that out."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from conformance.backends.wrapper.advice import Adviser
from conformance.backends.wrapper.engines import EngineCalled, refuse_engine_calls
from conformance.backends.wrapper.handshake import shake_hands
from conformance.backends.wrapper.leftovers import left_outside, stop_reapers
from conformance.backends.wrapper.mishaps import explained
from conformance.backends.wrapper.mount_plan import lay_out, plan_mounts
from conformance.backends.wrapper.mount_trace import View, look_around
from conformance.backends.wrapper.prepared import PreparedWrapper
from conformance.backends.wrapper.sandbox import WrapperSandbox, uid_on_host
from conformance.backends.wrapper.sources import older_channels, real_secret_files, scan_sources
from conformance.backends.wrapper.starting import Wrapper, prepare
from conformance.backends.wrapper.tree import StandIns, make_stand_ins
from conformance.backends.wrapper.varying import compare, note_start
from conformance.base.errors import Blocked
from conformance.launch.arguments import command_line
from conformance.launch.secrecy import with_canaries
from conformance.model.engine import Diagnosis, EngineFacts, Finding
from conformance.model.evidence import Entering, WayIn
from conformance.model.explanation import Explanation
from conformance.model.launch import Form, Launch
from conformance.model.network import MEASURE_IT, PROXY_VARIABLES
from conformance.model.policy import Policy
from conformance.model.run_plan import Request
from conformance.sandbox.backend import OnStage, Prepared, Purpose
from conformance.sandbox.scratch import Scratch
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch

_PURPOSES = frozenset({Purpose.ROUTES})
_BY_FIFOS = "it passes no standard input on, so our shell reads a FIFO in {workspace}"


class WrapperBackend:
    """Any program that runs the command appended to it, as a `Backend`."""

    def diagnose(self, scratch: Scratch) -> Diagnosis:
        lacks = Finding("a wrapper is measured through Linux's /proc", "run this on Linux")
        return Diagnosis(sys.platform, () if sys.platform == "linux" else (lacks,))

    def load(self, request: Request) -> None:
        """Imports the simulated internet, if the policy has `[network]`."""
        if request.policy.network:
            import_module("conformance.backends.wrapper.network")

    def engine(self, request: Request) -> EngineFacts:
        return EngineFacts(Form.WRAPPER.value, kernel=os.uname().release)

    def explain(self, engine: EngineFacts, launch: Launch, policy: Policy) -> Explanation:
        launch = _as_started(launch)
        return Explanation(
            engine=engine.name,
            form=launch.form,
            image=launch.image,
            launch=command_line(launch, engine),
            workspace="{workspace}",
            differences=launch.differences,
            notes=("what it mounts, and where, is found out by starting it: `conformance run`",),
        )

    def prepare(
        self, engine: EngineFacts, launch: Launch, request: Request, scratch: Scratch, say: OnStage
    ) -> Prepared:
        for finding in self.diagnose(scratch).findings:
            raise Blocked(finding.text, finding.fix)
        stand_ins = make_stand_ins(scratch, launch.project, request.policy)
        launch = _as_started(launch)
        with explained(stand_ins, Adviser.of(launch.wrapper)), ExitStack() as starts:
            wrapper = prepare(launch.wrapper, launch.project, stand_ins, scratch)
            say("asking the wrapper to run a command")
            return _plan(engine, launch, request.policy, shake_hands(wrapper), starts)

    def clean(self, scratch: Path) -> list[Path]:
        stop_reapers(scratch)
        return list(left_outside(scratch))


def _as_started(launch: Launch) -> Launch:
    """With no secret, and with each way in which what starts differs from what the user gave."""
    launch = with_canaries(launch)
    said = (
        "its working folder is {workspace}, a stand-in for the project",
        "its HOME is {home}, a stand-in with decoy keys and sockets",
        "its environment is cleared, and each secret gets a made-up value",
    )
    return replace(launch, differences=(*launch.differences, *said))


def _look(shell: Shell, stand_ins: StandIns) -> View:
    view = look_around(shell, stand_ins)
    refuse_engine_calls(stand_ins)
    if view.is_a_container:
        raise EngineCalled("starts or enters a container")
    return view


def _plan(
    engine: EngineFacts, launch: Launch, policy: Policy, wrapper: Wrapper, starts: ExitStack
) -> PreparedWrapper:
    """Compares two starts, and plans from the second, which it takes out of `starts` and keeps."""
    stand_ins, adviser = wrapper.stand_ins, Adviser.of(launch.wrapper)
    began = at_first = time.time()
    wrapper, shell = wrapper.first_shell(starts)
    first = note_start(_look(shell, stand_ins).mounts, began)
    starts.close()

    older, began = first.neighbours(), time.time()
    shell = starts.enter_context(wrapper.shell())
    view = _look(shell, stand_ins)
    second = note_start(view.mounts, began, older)
    varying = compare(first, second)

    sources, left_out = scan_sources(shell, view, stand_ins, policy)
    launch = replace(
        launch,
        not_measured=(
            *launch.not_measured,
            *left_out,
            *([] if policy.network else _proxies(shell)),
        ),
        differences=(*launch.differences, *([] if wrapper.passes_input else [_BY_FIFOS])),
    )
    mount_plan = plan_mounts(launch, policy, view, sources, stand_ins)
    layout = lay_out(mount_plan, view, sources, stand_ins)
    for place in layout.places.values():
        with suppress(FileExistsError):
            watch.plant(place.host / layout.ours, {})
    way_in = WayIn(
        Entering.WRAPPER,
        separate_terminal=True,
        anonymous_volumes=(),
        # A start beside this one would take its mount points for the user's files, or remove them.
        terminal_last=any(map(stand_ins.holds, second.made)),
        varying_targets=varying.targets,
    )
    sandbox = WrapperSandbox(
        wrapper=wrapper,
        shell=shell,
        view=view,
        layout=layout,
        guarded=mount_plan.read_only,
        real_secret_files=real_secret_files(shell, view, sources, stand_ins),
        outer_uid=uid_on_host(shell, layout),
        way_in=way_in,
        starts=starts.pop_all(),
    )
    return PreparedWrapper(
        engine=engine,
        launch=replace(launch, unreproducible=mount_plan.launch.unreproducible),
        mount_plan=mount_plan,
        declared=None,
        placeholders={**varying.patterns, **stand_ins.names},
        purposes=_PURPOSES | {Purpose.NETWORK} if policy.network else _PURPOSES,
        scratch=wrapper.scratch,
        sandbox=sandbox,
        adviser=adviser,
        network=policy.network,
        channels=older_channels(sources, stand_ins, at_first),
    )


def _proxies(shell: Shell) -> list[str]:
    """We pass no such variable in, so one that is set inside is the wrapper's own."""
    named = [name for name in PROXY_VARIABLES if shell.ask(f'[ -n "${name}" ]').status == 0]
    return [f"what the proxy in {name} lets through. {MEASURE_IT}" for name in named[:1]]
