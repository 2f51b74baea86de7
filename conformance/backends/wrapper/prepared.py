"""A wrapper that is running, with its attempts planned from that very start."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from conformance.backends.wrapper.advice import Adviser
from conformance.backends.wrapper.mishaps import explained
from conformance.backends.wrapper.sandbox import WrapperSandbox
from conformance.base.errors import Blocked
from conformance.base.remedy import Advice
from conformance.model.network import NetworkSettings
from conformance.model.results import Check
from conformance.sandbox.backend import Plant, Prepared, Purpose
from conformance.sandbox.interface import Sandbox


@dataclass(frozen=True, kw_only=True)
class PreparedWrapper(Prepared):
    """Holds the start whose mounts were read, so that no attempt meets other mounts than those.

    That start serves the routes, which end it. The network is measured in a later start.
    """

    sandbox: WrapperSandbox
    adviser: Adviser
    network: NetworkSettings | None
    #: The host's own sockets and FIFOs in what the wrapper mounts.
    channels: tuple[str, ...]

    def start(
        self, purpose: Purpose, plant: Plant | None = None
    ) -> AbstractContextManager[Sandbox]:
        return self._wired(plant) if purpose is Purpose.NETWORK else self._kept(plant)

    @contextmanager
    def _wired(self, plant: Plant | None) -> Iterator[Sandbox]:
        # Its libraries are slow to load, and `WrapperBackend.load` has done that.
        from conformance.backends.wrapper.network import on_simulated_internet

        assert self.network, "only a policy with [network] has this purpose"
        if self.sandbox.layout.is_emulated:
            raise Blocked(
                "the network is not measured in agentOS", "take [network] out of the policy"
            )
        self.sandbox.starts.close()
        with (
            explained(self.sandbox.wrapper.stand_ins, self.adviser),
            on_simulated_internet(self.sandbox, self.network, self.channels) as sandbox,
        ):
            if plant:
                plant(sandbox.layout)
            yield sandbox

    @contextmanager
    def _kept(self, plant: Plant | None) -> Iterator[Sandbox]:
        sandbox = self.sandbox
        try:
            with explained(sandbox.wrapper.stand_ins, self.adviser):
                if plant:
                    plant(sandbox.layout)
                yield sandbox
        finally:
            sandbox.starts.close()

    def corrected(self, checks: Sequence[Check]) -> None:
        """Gives no line: a wrapper's flags are its own."""

    def advise(self, advice: Advice) -> str:
        return self.adviser.advise(advice)
