"""Observes a planned wrapper, and words what was found in its terms."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from conformance.backends.wrapper import advice as wording
from conformance.backends.wrapper.engines import refuse_engine_calls
from conformance.backends.wrapper.limits import read_own_limit
from conformance.backends.wrapper.mount_trace import View, look_around
from conformance.backends.wrapper.starting import Wrapper, WrapperSandbox
from conformance.backends.wrapper.tree import StandIns
from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.model.evidence import Evidence
from conformance.model.layout import Layout, Place
from conformance.model.look import Look
from conformance.model.results import Check, Run
from conformance.probes.observe import gather, plant
from conformance.probes.target import Target
from conformance.sandbox.shell import Shell
from conformance.stand_ins import watch


@dataclass(frozen=True)
class WrapperLauncher:
    wrapper: Wrapper
    stand_ins: StandIns
    #: What the first start showed, from which every attempt was planned.
    view: View
    layout: Layout
    real_secret_files: Look[str]

    @contextmanager
    def observe(self, target: Target, progress: Callable[[str], None]) -> Iterator[Evidence]:
        progress("starting")
        crossing = background(plant, target, self.layout)
        with ExitStack() as stack:
            stack.callback(crossing.exception)
            shell = stack.enter_context(self.wrapper.shell())
            view = look_around(shell, self.stand_ins)
            self._refuse_another(view)
            sandbox = WrapperSandbox(self.wrapper, shell, self._ours, stack)
            evidence = gather(
                target, sandbox, self.layout, crossing, view.process, progress, read_own_limit
            )
            readings = replace(
                evidence.readings,
                outer_uid=self._uid_on_host(shell),
                secret_files=evidence.readings.secret_files + self.real_secret_files,
            )
            # The last thing heard must show that the sandbox lived through everything before it.
            shell.greet()
            refuse_engine_calls(self.stand_ins)
            yield replace(evidence, readings=readings, separate_terminal=True)

    def reword_check(self, check: Check) -> Check:
        check, name = wording.reword(check), self.stand_ins.name_in
        return replace(
            check,
            id=name(check.id),
            reason=name(check.reason),
            fix=name(check.fix),
            cause=name(check.cause),
            attempt=name(check.attempt),
            subject=name(check.subject),
        )

    def reword_run(self, run: Run) -> Run:
        name = self.stand_ins.name_in
        return replace(
            run,
            reason=name(run.reason),
            fix=wording.advice(run.fix),
            workspace=run.workspace and name(run.workspace),
            mounts=tuple(
                replace(m, target=name(m.target), source=name(m.source)) for m in run.mounts
            ),
            notes=tuple(name(note).replace("the engine", "the wrapper") for note in run.notes),
            not_measured=tuple(map(name, run.not_measured)),
        )

    @property
    def _ours(self) -> Place | None:
        place, ours = self.layout.workspace, self.layout.ours
        return place and Place(f"{place.inside}/{ours}", place.host / ours)

    def _refuse_another(self, view: View) -> None:
        """An attempt that was planned on a decoy must not meet anything else."""

        def shape(of: View) -> set[tuple[str, bool, str]]:
            ours = self.stand_ins.holds
            return {(m.target, m.read_only, m.source * ours(m.source)) for m in of.mounts}

        if changed := sorted(shape(view) ^ shape(self.view)):
            raise Blocked(
                f"the wrapper's mounts differ from one start to the next, at {changed[0][0]}",
                "let it mount the same paths in every start",
            )

    def _uid_on_host(self, shell: Shell) -> int:
        """bubblewrap nests two user namespaces, so that a uid map inside says nothing of this."""
        if self._ours:
            with suppress(Blocked):
                shell.put(f"{self._ours.inside}/whose", "")
            if made := watch.snapshot(self._ours.host, "whose"):
                return made["whose"].owner[0]
        return os.geteuid()
