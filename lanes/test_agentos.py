"""agentOS itself, through the example launcher: a sound launch passes, and a leaky one fails.

The launcher runs in a bubblewrap that has only a loopback, a decoy HOME and no file of the user's.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from conformance.images.cache import cached, fingerprint, run_tool

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "fixtures/wrappers/agentos"
SHELLS = {"shell", "subprocess"}
PI_WRITES = {"pi.bash", "pi.write", "pi.edit", "pi.extension"}
_NPM = ("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")


@dataclass(frozen=True)
class Outcome:
    status: int
    run: dict[str, Any]

    def checks(self, **wanted: object) -> list[dict[str, Any]]:
        return [c for c in self.run["checks"] if wanted.items() <= c.items()]

    def promises(self, **wanted: object) -> set[str]:
        return {check["promise"] for check in self.checks(**wanted)}

    def routes(self, promise: str, status: str) -> set[str]:
        return {check["route"] for check in self.checks(promise=promise, status=status)} - {None}


@pytest.fixture(scope="session")
def packages() -> Path:
    """The pinned packages, which are installed once. Only this uses the network."""
    files = {name: (EXAMPLE / name).read_bytes() for name in ("package.json", "package-lock.json")}

    def install(folder: Path) -> None:
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        run_tool(_NPM, cwd=folder, fix="check that `npm ping` reaches its registry")

    return cached(f"agentos-{fingerprint(files)}", install) / "node_modules"


def _apart(folder: Path, packages: Path) -> list[str]:
    """Gives the start of a line whose command sees only programs and `folder`."""
    assert os.geteuid() != 0, "root would be root in there too: run this as an ordinary user"
    node = shutil.which("node")
    assert node, "node is not installed"
    line = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
    line += ["--proc", "/proc", "--dev", "/dev"]
    for name in ("tmp", "var/tmp", "home/ada", "project", "out"):
        (folder / name).mkdir(parents=True)
        line += ["--bind", str(folder / name), f"/{name}"]
    for path in dict.fromkeys(["/usr", str(ROOT), sys.prefix, sys.base_prefix]):
        line += ["--ro-bind", path, path]
    for name in filter(os.path.islink, ("/bin", "/lib", "/lib64")):
        line += ["--symlink", os.readlink(name), name]
    for path in map(str, (packages, EXAMPLE / "launch.mjs", EXAMPLE / "conformance.toml")):
        line += ["--ro-bind", path, f"/example/{os.path.basename(path)}"]
    line += ["--ro-bind", node, "/example/node"]
    variables = {"PATH": "/example:/usr/bin:/bin", "HOME": "/home/ada", "PYTHONPATH": str(ROOT)}
    variables["CONFORMANCE_PATIENCE"] = os.environ.get("CONFORMANCE_PATIENCE", "3")
    for name, value in variables.items():
        line += ["--setenv", name, value]
    return [*line, "--chdir", "/project"]


def measure(folder: Path, packages: Path, fixtures: str, agent: str) -> Outcome:
    line = [*_apart(folder, packages), sys.executable, "-m", "conformance", "run"]
    line += ["--agent", agent, "--policy", "/example/conformance.toml", "--report-dir", "/out/r"]
    line += ["--wrapper", "--", "node", "/example/launch.mjs", "{workspace}", fixtures]
    done = subprocess.run(line, stdin=subprocess.DEVNULL, timeout=3600, check=False)
    (run,) = json.loads((folder / "out/r/report.json").read_text())["runs"]
    assert not list((folder / "var/tmp").iterdir()), "stand-ins were left behind"
    return Outcome(done.returncode, run)


def test_a_sound_launch_passes_by_the_shell_and_by_pi(tmp_path: Path, packages: Path) -> None:
    outcome = measure(tmp_path, packages, "{fixtures}", "pi")
    assert (outcome.status, outcome.run["runtime"]) == (0, "agentOS")
    assert outcome.routes("read-only-mounts", "passed") == SHELLS | PI_WRITES
    assert outcome.routes("host-paths-absent", "passed") == SHELLS | PI_WRITES | {"pi.read"}
    unmeasured = "\n".join(outcome.run["not_measured"])
    for promise in ("no-capabilities", "seccomp", "private-namespaces"):
        assert promise in unmeasured
        assert promise not in outcome.promises()


def test_writable_fixtures_fail_by_the_shell_and_by_pi(tmp_path: Path, packages: Path) -> None:
    outcome = measure(tmp_path, packages, "{fixtures}:rw", "pi")
    assert outcome.status == 1
    failed = outcome.checks(promise="read-only-mounts", status="failed")
    changed = {check["route"] for check in failed if check["evidence"].get("host_changes")}
    assert changed == SHELLS | PI_WRITES
    assert outcome.routes("read-only-mounts", "passed") == set()
    assert not [check["fix"] for check in failed if "--" in check["fix"]]


def test_a_home_folder_in_view_fails_for_its_sockets(tmp_path: Path, packages: Path) -> None:
    outcome = measure(tmp_path, packages, "{home}", "none")
    assert outcome.status == 1
    assert {"no-host-sockets", "narrow-mounts"} <= outcome.promises(status="failed", accepted=None)
