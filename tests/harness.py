"""Runs the command as a user would, and shows the whole transcript when a test fails."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    cwd: Path

    def __repr__(self):
        return f"exit {self.status}"

    @property
    def report(self):
        return json.loads((self.cwd / "reports/report.json").read_text())

    @property
    def run(self):
        (only,) = self.report["runs"]
        return only

    def checks(self, **wanted):
        every = [check for run in self.report["runs"] for check in run["checks"]]
        return [c for c in every if all(c[key] == value for key, value in wanted.items())]

    @property
    def failed(self):
        """The promises that fail and are not accepted."""
        return {check["promise"] for check in self.checks(status="failed", accepted=None)}

    @property
    def blocked(self):
        return {check["promise"] for check in self.checks(status="blocked")}


def environment(**changes):
    return {k: v for k, v in os.environ.items() if k != "CONTAINER_ENGINE"} | changes


def conformance(*arguments, cwd, env=None, timeout=300):
    words = [str(argument) for argument in arguments]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "conformance", *words],
        cwd=cwd,
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    print(f"$ conformance {shlex.join(words)}\n{done.stderr}{done.stdout}exit {done.returncode}")
    return Result(done.returncode, done.stdout, done.stderr, Path(cwd))


def hardened(engine, folder, *, fixtures="ro"):
    """The reference launch as a user's own line, up to the image, on folders made here."""
    for name in ("ws", "fx"):
        (folder / name).mkdir(exist_ok=True)
        (folder / name).chmod(0o777)
    line = [engine, "run", "--user", "1000:1000", "--read-only", "--cap-drop=ALL"]
    line += ["--security-opt=no-new-privileges", "--pids-limit=256"]
    line += ["--tmpfs", "/tmp:rw,nosuid,nodev,size=512m"]
    line += ["-v", f"{folder}/ws:/workspace", "-v", f"{folder}/fx:/fixtures:{fixtures}"]
    if engine == "podman":
        line += ["--userns=keep-id:uid=1000,gid=1000", "--ulimit", "nproc=256:256"]
    return line
