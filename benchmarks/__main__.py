"""Prints each speed goal with what this machine measures."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import agents, attempts, memory, network, reading, steadiness, whole
from conformance.backends.container.engine import find_engine
from conformance.model.engine import ENGINES

MEASURES = {
    "bare": whole.against_a_bare_container,
    "pi": whole.against_the_agents_start,
    "attempts": attempts.further_attempts,
    "agents": agents.side_by_side,
    "images": whole.ten_images,
    "workspace": whole.a_large_workspace,
    "launcher": whole.a_launcher,
    "network": network.a_firewall,
    "reading": reading.growth,
    "memory": memory.peak,
    "sigkill": whole.after_sigkill,
    "busy": steadiness.on_a_busy_machine,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s bench --", description=__doc__)
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--only", action="append", choices=MEASURES)
    parser.add_argument("--rounds", type=int, default=5, help="the median of these is taken")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        for engine in map(find_engine, options.engine or ENGINES):
            print(f"{engine.name} {engine.version}")
            for name in options.only or MEASURES:
                for what, figure in MEASURES[name](engine, Path(folder), options.rounds):
                    print(f"  {what:56}  {figure}", flush=True)


main()
