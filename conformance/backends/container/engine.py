"""Docker and Podman, through their command lines."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any

from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.base.timeouts import patience

ENGINES = ("docker", "podman")


class EngineRefused(Blocked):
    """The engine answered with an error, as opposed to not answering."""


@dataclass(frozen=True)
class Engine:
    #: What it is, whatever its program is called.
    name: str
    version: str = ""
    kernel: str = ""
    rootless: bool = False
    #: Whether it has a pids controller. Without one, --pids-limit is accepted and ignored.
    limits_pids: bool = True
    limits_memory: bool = True
    #: Whether `inspect` can leave out a bind that the engine's own settings add.
    hides_mounts: bool = False
    #: The file of its default seccomp profile. Empty where that is built in.
    seccomp_profile: str = ""
    #: The program's name, where that is another engine's.
    called: str = ""

    @property
    def program(self) -> str:
        return self.called or self.name

    def run(self, *arguments: str, timeout: float = 60) -> str:
        """The standard output of one engine command."""
        seconds = patience(timeout)
        command = f"{self.program} {arguments[0]}"
        try:
            done = subprocess.run(
                [self.program, *arguments],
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


def find_engine(name: str, *, or_stand_in: bool = False) -> Engine:
    """The engine, if it answers. Otherwise Blocked, with the command that fixes it.

    Podman can be installed under Docker's name. `or_stand_in` takes whatever that program is.
    """
    engine = _ask(name)
    if engine.name != name and not or_stand_in:
        raise Blocked(
            f"the `{name}` on this machine is {engine.name.title()} {engine.version}, "
            f"so {name.title()} cannot be measured here",
            f"pass --engine {engine.name}, or install {name.title()} itself",
        )
    return engine


def _ask(name: str) -> Engine:
    if shutil.which(name) is None:
        package = "docker.io" if name == "docker" else "podman uidmap slirp4netns"
        raise Blocked(f"{name} is not installed", f"install it: sudo apt-get install {package}")
    try:
        info = Engine(name).json("info", "--format", "{{json .}}", timeout=30)
    except EngineRefused as error:
        raise _unusable(name, error.reason) from None
    if errors := info.get("ServerErrors"):
        raise _unusable(name, " ".join(errors))
    if host := info.get("host"):
        return Engine(
            "podman",
            version=info["version"]["Version"],
            kernel=host["kernel"],
            rootless=host["security"]["rootless"],
            limits_pids="pids" in (host.get("cgroupControllers") or ()),
            limits_memory="memory" in (host.get("cgroupControllers") or ()),
            hides_mounts=True,
            seccomp_profile=host["security"].get("seccompProfilePath") or "",
            called="" if name == "podman" else name,
        )
    _refuse_podmans_socket(name, info)
    options = info.get("SecurityOptions") or ()
    profile = "".join(each.partition("name=seccomp,profile=")[2] for each in options)
    return Engine(
        "docker",
        version=info.get("ServerVersion", ""),
        kernel=info.get("KernelVersion", ""),
        rootless="name=rootless" in options,
        limits_pids=bool(info.get("PidsLimit")),
        limits_memory=bool(info.get("MemoryLimit")),
        seccomp_profile="" if profile in ("default", "builtin") else profile,
        called="" if name == "docker" else name,
    )


def _refuse_podmans_socket(name: str, info: dict[str, Any]) -> None:
    """Docker's client can be pointed at Podman, whose `info` then looks like Docker's."""
    # Docker's own versions have had two digits since 2017, so a usual one costs no second call.
    if re.match(r"[1-9][0-9]\.", info.get("ServerVersion", "")):
        return
    server = Engine(name).json("version", "--format", "{{json .Server}}", timeout=30) or {}
    if any("podman" in part.get("Name", "").lower() for part in server.get("Components") or ()):
        raise Blocked(
            f"`{name}` talks to Podman {info.get('ServerVersion')}, so Docker cannot be measured",
            "pass --engine podman, or point DOCKER_HOST or the docker context at Docker's daemon",
        )


def _unusable(name: str, said: str) -> Blocked:
    if name == "podman":
        fix = "repair its set-up: podman system migrate (it needs uidmap and a subuid range)"
    elif "permission denied" in said.lower():
        fix = 'join its group, then log in again: sudo usermod -aG docker "$USER"'
    else:
        fix = "start its daemon: sudo systemctl start docker"
    return Blocked(f"{name} does not answer: {said}", fix)
