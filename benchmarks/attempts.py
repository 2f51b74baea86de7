"""What one more attempt costs, with its control, its host check and its judging."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import testinfra  # type: ignore[import-untyped]

from benchmarks.timing import command, medians
from benchmarks.whole import Row
from conformance.backends.container.confine import offline
from conformance.backends.container.engine import Engine
from conformance.backends.container.mount_plan import plan_mounts
from conformance.backends.container.resources import Resources
from conformance.backends.container.tree import make_stand_ins
from conformance.backends.sweep import scratch_space
from conformance.images import ensure_base
from conformance.launch.reference import reference_launch
from conformance.model.policy import Policy

_TESTINFRA_WRITES = 20
#: The real command, with each attempt made several times over, on sentinels of its own.
_REPEATED = """
import dataclasses, sys
import conformance.model.run_plan
from conformance.cli import main
from conformance.model.attempts import Attempt

Repeated = dataclasses.make_dataclass("Repeated", ["number"], bases=(Attempt,), frozen=True)
Repeated.__module__ = "__main__"
once, times = conformance.model.run_plan.attempts_of, int(sys.argv[1])
conformance.model.run_plan.attempts_of = lambda route, targets: [
    Repeated(**vars(attempt), number=number)
    for attempt in once(route, targets)
    for number in range(times)
]
sys.exit(main(sys.argv[2:]))
"""


def further_attempts(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    image = ensure_base(engine)
    run = ["run", image, f"--engine={engine.name}", "--agent=none"]
    works = {
        str(times): command(
            [sys.executable, "-c", _REPEATED, str(times), *run, f"--report-dir={times}"], folder
        )
        for times in (1, 10)
    }
    with scratch_space() as scratch, Resources(engine, scratch) as resources:
        mount_plan = plan_mounts(reference_launch(image, engine, folder), Policy(), engine)
        launch = offline(make_stand_ins(mount_plan, scratch.folder()).launch)
        container = resources.create(replace(launch, command=("sh",)), "--tty")
        container.start()
        host = testinfra.get_host(f"{engine.name}://{container.name}")

        def refused_writes() -> None:
            for _ in range(_TESTINFRA_WRITES):
                assert "Read-only" in host.run("echo x >/fixtures/sentinel").stderr

        seen = medians(works | {"testinfra": refused_writes}, rounds)
    more = _checks(folder / "10") - _checks(folder / "1")
    ours, theirs = (seen["10"] - seen["1"]) / more, seen["testinfra"] / _TESTINFRA_WRITES
    yield (
        "a further attempt (goal: 50 times faster than testinfra)",
        f"{theirs / ours:.0f} times ({ours * 1000:.1f} ms against {theirs * 1000:.0f} ms)",
    )
    yield "10 times the attempts (goal: 10 times)", f"{seen['10'] / seen['1']:.1f} times"


def _checks(reports: Path) -> int:
    return len(json.loads((reports / "report.json").read_text())["runs"][0]["checks"])
