"""Runs on the made-up machine: kills a run's process group, and waits until nothing is left."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def files():
    return {*Path("/tmp").iterdir(), *Path("/var/tmp").iterdir()}


def left():
    found = list(files() - at_first)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_text()
            is_ours = "reaper.py" in command or "TUNSETIFF" in command
            found += [command] if command.startswith("sleep\0") or is_ours else []
    return found


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"{what}: {left()}")
        time.sleep(0.02)


at_first = files()
run = subprocess.Popen(sys.argv[2:], start_new_session=True)
wait_until(lambda: sum(str(each).startswith("sleep") for each in left()) == 2, "it did not start")
os.killpg(run.pid, signal.Signals[sys.argv[1]])
run.wait()
wait_until(lambda: not left(), "something is left")
print("nothing is left")
