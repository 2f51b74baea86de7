"""Starts a prepared wrapper, and makes sure that it shows what it showed before."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from conformance.backends.wrapper.advice import advise
from conformance.backends.wrapper.mount_trace import View, look_around
from conformance.backends.wrapper.sandbox import WrapperSandbox
from conformance.backends.wrapper.starting import Wrapper
from conformance.backends.wrapper.tree import StandIns
from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.layout import Layout
from conformance.model.look import Look
from conformance.model.results import Check
from conformance.sandbox.backend import Plant, Prepared, Purpose
from conformance.sandbox.interface import Sandbox


@dataclass(frozen=True, kw_only=True)
class PreparedWrapper(Prepared):
    """A wrapper whose mounts are known. All of its starts share one set of stand-ins."""

    wrapper: Wrapper
    stand_ins: StandIns
    #: What the first start showed, from which every attempt was planned.
    view: View
    layout: Layout
    real_secret_files: Look[str]

    @contextmanager
    def start(self, purpose: Purpose, plant: Plant | None = None) -> Iterator[Sandbox]:
        if plant:
            plant(self.layout)
        with self.wrapper.shell() as shell, ExitStack() as starts:
            self._refuse_another(look_around(shell, self.stand_ins))
            yield WrapperSandbox(
                self.wrapper,
                shell,
                self.stand_ins,
                self.view,
                self.layout,
                self.mount_plan.read_only,
                self.real_secret_files,
                starts,
            )

    def corrected(self, checks: Sequence[Check]) -> None:
        """Gives no line: a wrapper's flags are its own."""

    def advise(self, advice: Advice) -> str:
        return advise(advice)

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
