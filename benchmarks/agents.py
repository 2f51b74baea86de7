"""Four agents side by side, against the same run with one agent at a time."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import command, gate, medians
from benchmarks.whole import Row
from conformance.backends.container.engine import Engine
from conformance.probes.side_by_side import VARIABLE
from tests.images import ensure_test_image


def side_by_side(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    image = ensure_test_image(engine, "other-agents")
    no_agent = command(gate(engine.name, image, "--agent=none"), folder)
    no_agent()  # Podman's first start is slow.
    run = gate(engine.name, image)
    works = {
        "no agent": no_agent,
        "in turn": command(["env", f"{VARIABLE}=1", *run], folder),
        "together": command(["env", "-u", VARIABLE, *run], folder),
    }
    seen = medians(works, rounds)

    def ratio(less: float) -> str:
        together, in_turn = seen["together"] - less, seen["in turn"] - less
        return f"{together / in_turn:.2f} times ({together:.1f} s against {in_turn:.1f} s)"

    yield "four agents, against one at a time (goal: 0.7 times)", ratio(seen["no agent"])
    yield "the same, for the whole command", ratio(0)
