"""The peak memory of the command's own process, which also plays the simulated internet."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.network import WAYS, firewall_run
from benchmarks.whole import Row
from conformance.backends.container.engine import Engine
from conformance.images import ensure_reference

# ru_maxrss would start from the size of the process that started this one.
_PEAK = """
import re, sys
from conformance.cli import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def peak(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    runs = {"the reference image": [ensure_reference(engine)]}
    for way in WAYS:
        runs[f"[network] {way}"] = firewall_run(engine, folder, way, has_network=True)
    for name, arguments in runs.items():
        words = [sys.executable, "-c", _PEAK, "run", f"--engine={engine.name}", *arguments]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
        megabytes = int(done.stdout.split()[-1]) / 1024
        yield f"peak memory, {name} (goal: 100 MB)", f"{megabytes:.0f} MB"
