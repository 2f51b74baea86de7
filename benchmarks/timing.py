"""Times commands in turn, so that a busy moment weighs on all of them alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Work = Callable[[], object]


def medians(works: Mapping[str, Work], rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(each) for name, each in seconds.items()}


def command(words: Sequence[str], folder: Path) -> Work:
    """A command that must succeed: the time of a blocked run says nothing."""

    def run() -> None:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(
                f"{' '.join(words)}: exit {done.returncode}\n{done.stdout}{done.stderr}"
            )

    return run


def gate(engine: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "conformance", "run", f"--engine={engine}", *arguments]
