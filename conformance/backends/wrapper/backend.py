"""Prepares a wrapper. It says nothing of what it mounts, so a first start finds that out."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.backends.wrapper.advice import advise
from conformance.backends.wrapper.engines import EngineCalled, refuse_engine_calls
from conformance.backends.wrapper.leftovers import left_outside, stop_reapers
from conformance.backends.wrapper.mount_plan import lay_out, plan_mounts
from conformance.backends.wrapper.mount_trace import look_around
from conformance.backends.wrapper.prepared import PreparedWrapper
from conformance.backends.wrapper.sources import real_secret_files, scan_sources
from conformance.backends.wrapper.starting import Wrapper, prepare, shake_hands
from conformance.backends.wrapper.tree import StandIns, make_stand_ins
from conformance.base.errors import Blocked
from conformance.launch.arguments import command_line
from conformance.launch.secrecy import with_canaries
from conformance.model.engine import Diagnosis, EngineFacts, Finding
from conformance.model.explanation import Explanation
from conformance.model.launch import Form, Launch
from conformance.model.policy import Policy
from conformance.model.run_plan import Request
from conformance.sandbox.backend import OnStage, Prepared, Purpose
from conformance.sandbox.scratch import Scratch
from conformance.stand_ins import watch


class WrapperBackend:
    """Any program that runs the command appended to it, as a `Backend`."""

    def diagnose(self) -> Diagnosis:
        lacks = Finding("a wrapper is measured through Linux's /proc", "run this on Linux")
        return Diagnosis(sys.platform, () if sys.platform == "linux" else (lacks,))

    def load(self, request: Request) -> None:
        """Imports nothing: a wrapper needs no library."""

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
        for finding in self.diagnose().findings:
            raise Blocked(finding.text, finding.fix)
        stand_ins = make_stand_ins(scratch, launch.project, request.policy)
        try:
            launch = _as_started(launch)
            wrapper = prepare(launch.wrapper, launch.project, stand_ins, scratch)
            say("asking the wrapper to run a command")
            shake_hands(wrapper)
            return _look_inside(engine, launch, request.policy, wrapper, stand_ins)
        except EngineCalled:
            raise
        except Blocked as error:
            refuse_engine_calls(stand_ins, error.reason)
            raise Blocked(stand_ins.name_in(error.reason), advise(error.advice)) from None

    def clean(self, scratch: Path) -> list[Path]:
        stop_reapers(scratch)
        return list(left_outside(scratch))


def _as_started(launch: Launch) -> Launch:
    """With no secret, and with each way in which what starts differs from what the user gave."""
    launch = with_canaries(launch)
    said = (
        "its working folder is {workspace}, a stand-in for the project",
        "its HOME is {home}, a stand-in with decoy keys and sockets",
        "its environment is scrubbed, and has a canary for each secret",
    )
    return replace(launch, differences=(*launch.differences, *said))


def _look_inside(
    engine: EngineFacts, launch: Launch, policy: Policy, wrapper: Wrapper, stand_ins: StandIns
) -> PreparedWrapper:
    with wrapper.shell() as shell:
        view = look_around(shell, stand_ins)
        refuse_engine_calls(stand_ins)
        if view.is_a_container:
            raise EngineCalled("starts or enters a container")
        sources, left_out = scan_sources(shell, view, stand_ins, policy)
        launch = replace(launch, not_measured=(*launch.not_measured, *left_out))
        mount_plan = plan_mounts(launch, policy, view, sources, stand_ins)
        layout = lay_out(mount_plan, view, sources, stand_ins)
        secret_files = real_secret_files(shell, view, sources, stand_ins)
    for place in layout.places.values():
        with suppress(FileExistsError):
            watch.plant(place.host / layout.ours, {})
    return PreparedWrapper(
        engine=engine,
        launch=replace(launch, unreproducible=mount_plan.launch.unreproducible),
        mount_plan=mount_plan,
        declared=None,
        placeholders=stand_ins.names,
        purposes=frozenset({Purpose.ROUTES, Purpose.DISCOVERY}),
        scratch=wrapper.scratch,
        wrapper=wrapper,
        stand_ins=stand_ins,
        view=view,
        layout=layout,
        real_secret_files=secret_files,
    )
