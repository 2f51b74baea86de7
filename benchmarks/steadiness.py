"""Whether one launch gets the same verdicts each time, while every processor is kept busy."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.timing import gate
from benchmarks.whole import Row, run_line
from conformance.backends.container.engine import Engine
from conformance.images import ensure_reference
from tests.images import ensure_test_image

RUNS = 20
#: It ends by itself if the benchmark is killed.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def on_a_busy_machine(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    line = run_line(engine, ensure_reference(engine), folder)
    leaky = [word for word in line if word not in ("--entrypoint=true", "--read-only")]
    launches = {
        "Pi as the entrypoint": [ensure_test_image(engine, "foreign-pi")],
        "a writable root": ["--agent=none", "--", *leaky],
    }
    for name, arguments in launches.items():
        with _busy():
            seen = Counter(_verdicts(gate(engine.name, *arguments), folder) for _ in range(RUNS))
        ((status, checks), alike), *others = seen.most_common()
        differing = sorted({check for (_, each), _ in others for check, _ in checks ^ each})
        said = f"{alike} ({status}, {len(checks)} checks) {' '.join(differing[:5])}"
        yield f"runs alike, {name} (goal: {RUNS})", said.strip()


def _verdicts(words: list[str], folder: Path) -> tuple[str, frozenset[tuple[str, str]]]:
    subprocess.run(words, cwd=folder, capture_output=True)
    (run,) = json.loads((folder / "reports/report.json").read_text())["runs"]
    return run["status"], frozenset((check["id"], check["status"]) for check in run["checks"])


@contextmanager
def _busy() -> Iterator[None]:
    """Keeps two processes spinning for each processor."""
    with ExitStack() as stack:
        for _ in range(2 * (os.cpu_count() or 1)):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN]))
            stack.callback(process.kill)
        yield
