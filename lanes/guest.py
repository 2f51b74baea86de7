"""The virtual machine that lanes/with-vm has booted."""

import os
import secrets
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.backends.container.engine import find_engine
from tests.harness import Result

#: An emulated processor is that much slower.
PATIENCE = {"CONFORMANCE_PATIENCE": "20"}


def state() -> Path:
    """Gives the lane's folder, which has `shared` for the guest and `private` for us."""
    return Path(os.environ["LANE_STATE"])


@dataclass(frozen=True)
class Guest:
    """One user of the machine."""

    user: str = "dev"
    #: It is entered as a service would be, with no login and so no systemd session.
    has_session: bool = True

    def _ssh(self, script: str) -> list[str]:
        if not self.has_session:
            fresh = ("runuser", "-u", self.user, "--", "env", "-i", f"HOME=/home/{self.user}")
            script = shlex.join(
                [*fresh, "PATH=/usr/local/bin:/usr/bin", "sh", "-c", f"cd; {script}"]
            )
        login = self.user if self.has_session else "root"
        return ["ssh", "-F", str(state() / "ssh"), f"{login}@guest", script]

    def sh(self, script: str) -> str:
        """Runs a script that must succeed, and gives its output."""
        return subprocess.check_output(self._ssh(script), stdin=subprocess.DEVNULL, text=True)

    def run(self, *words: str) -> str:
        """Runs one command."""
        return self.sh(shlex.join(words))

    def give(self, engine: str, image: str) -> None:
        """Loads an image of the host's Docker, unless the guest has it from an earlier boot."""
        wanted = find_engine("docker").json("image", "inspect", image)[0]["Id"]
        if wanted.removeprefix("sha256:") not in self.run(engine, "images", "-q", "--no-trunc"):
            with subprocess.Popen(["docker", "save", image], stdout=subprocess.PIPE) as saving:
                subprocess.run(self._ssh(f"{engine} load -q"), stdin=saving.stdout, check=True)

    def conformance(self, *words: str, into: Path, policy: str = "") -> Result:
        """Runs the product in a new folder with ws/ and fx/, and fetches its report."""
        folder = f"case-{secrets.token_hex(4)}"
        command = shlex.join(["env", *map("=".join, PATIENCE.items()), "conformance", *words])
        script = f"mkdir -p {folder}/ws {folder}/fx && cd {folder} && chmod 777 ws fx && "
        script += f"printf %s {shlex.quote(policy)} >conformance.toml && {command}"
        done = subprocess.run(
            self._ssh(script), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        print(f"$ {command}\n{done.stderr}{done.stdout}exit {done.returncode}")
        (into / "reports").mkdir(exist_ok=True)
        report = self.sh(f"cat {folder}/reports/report.json; rm -rf {folder}")
        (into / "reports/report.json").write_text(report)
        return Result(done.returncode, done.stdout, done.stderr, into)


@contextmanager
def docker_from_outside() -> Iterator[str]:
    """Shares one folder at the same path, as Lima does, and gives a DOCKER_HOST for the guest's."""
    shared, socket = state() / "shared", state() / "private/docker.sock"
    options = "trans=virtio,version=9p2000.L,msize=512000"
    at = shlex.quote(str(shared))
    Guest("root").sh(f"mkdir -p {at}; mountpoint -q {at} || mount -t 9p -o {options} shared {at}")
    socket.unlink(missing_ok=True)
    forward = ["ssh", "-F", str(state() / "ssh"), "-NL", f"{socket}:/run/docker.sock", "dev@guest"]
    with subprocess.Popen(forward, stdin=subprocess.DEVNULL) as tunnel:
        try:
            while not socket.exists() and tunnel.poll() is None:
                time.sleep(0.2)
            yield f"unix://{socket}"
        finally:
            tunnel.terminate()
