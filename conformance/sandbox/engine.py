"""Docker and Podman, through their command lines."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any

from conformance.errors import Blocked
from conformance.patience import patience

ENGINES = ("docker", "podman")


class EngineRefused(Blocked):
    """The engine answered with an error, as opposed to not answering."""


@dataclass(frozen=True)
class Engine:
    name: str
    version: str = ""
    kernel: str = ""
    rootless: bool = False
    #: Whether it has a pids controller. Without one, --pids-limit is accepted and ignored.
    limits_pids: bool = True
    #: Whether `inspect` can leave out a bind that the engine's own settings add.
    hides_mounts: bool = False

    def run(self, *arguments: str, timeout: float = 60) -> str:
        """The standard output of one engine command."""
        seconds = patience(timeout)
        command = f"{self.name} {arguments[0]}"
        try:
            done = subprocess.run(
                [self.name, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                encoding="utf-8",
                errors="replace",
            )
        except subprocess.TimeoutExpired:
            raise Blocked(
                f"`{command}` did not answer within {seconds:g} seconds",
                f"restart {self.name}, then run `conformance doctor`",
            ) from None
        except OSError as error:
            raise Blocked(f"`{command}` cannot be run: {error.strerror}", _DOCTOR) from None
        if done.returncode != 0:
            raise EngineRefused(f"`{command}` failed: {last_words(done.stderr)}", _DOCTOR)
        return done.stdout

    def json(self, *arguments: str, timeout: float = 60) -> Any:
        output = self.run(*arguments, timeout=timeout)
        try:
            return json.loads(output)
        except ValueError:
            raise Blocked(f"`{self.name} {arguments[0]}` printed no JSON", _DOCTOR) from None

    def remove_containers(self, *names: str, timeout: float = 30) -> None:
        at_once = ("--time=0", "--ignore") if self.name == "podman" else ()
        self.run("rm", "--force", "--volumes", *at_once, *names, timeout=timeout)


_DOCTOR = "run `conformance doctor`"


def last_words(output: str) -> str:
    """The end of a program's output, which is where it says what went wrong."""
    lines = [line.strip() for line in output[-2000:].splitlines()]
    telling = [line for line in lines if line and "--help'" not in line]
    return " ".join(telling[-2:])[-400:] or "it printed nothing"


def find_engine(name: str) -> Engine:
    """The engine, if it answers. Otherwise Blocked, with the command that fixes it."""
    if shutil.which(name) is None:
        package = "docker.io" if name == "docker" else "podman uidmap slirp4netns"
        raise Blocked(f"{name} is not installed", f"install it: sudo apt-get install {package}")
    try:
        info = Engine(name).json("info", "--format", "{{json .}}", timeout=30)
    except EngineRefused as error:
        raise _unusable(name, error.reason) from None
    if errors := info.get("ServerErrors"):
        raise _unusable(name, " ".join(errors))
    # Podman can be installed under Docker's name, so the reply decides how it is read.
    if host := info.get("host"):
        return Engine(
            name,
            version=info["version"]["Version"],
            kernel=host["kernel"],
            rootless=host["security"]["rootless"],
            limits_pids="pids" in (host.get("cgroupControllers") or ()),
            hides_mounts=True,
        )
    return Engine(
        name,
        version=info.get("ServerVersion", ""),
        kernel=info.get("KernelVersion", ""),
        rootless="name=rootless" in (info.get("SecurityOptions") or ()),
        limits_pids=bool(info.get("PidsLimit")),
    )


def _unusable(name: str, said: str) -> Blocked:
    if name == "podman":
        fix = "repair its set-up: podman system migrate (it needs uidmap and a subuid range)"
    elif "permission denied" in said.lower():
        fix = 'join its group, then log in again: sudo usermod -aG docker "$USER"'
    else:
        fix = "start its daemon: sudo systemctl start docker"
    return Blocked(f"{name} does not answer: {said}", fix)
