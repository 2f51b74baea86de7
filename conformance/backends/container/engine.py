"""Docker and Podman, through their command lines."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from typing import IO, Any, Self

from conformance.base import timeouts
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.model.engine import EngineFacts
from conformance.model.launch import BRIDGE

_DOCTOR = "run `conformance doctor`"


class EngineRefused(Blocked):
    """The engine answered with an error, as opposed to not answering."""


@dataclass(frozen=True)
class Dialect:
    """The words in which the engines' command lines differ."""

    #: Debian's packages, and what to do where it is installed and does not answer.
    packages: str
    repair: str
    #: For `network create`: the host gets no address on it.
    no_gateway: str
    #: For `build`: with and without a pull of its bases, and for an image of our own.
    build_pulling: tuple[str, ...]
    build: tuple[str, ...] = ()
    build_ours: tuple[str, ...] = ()
    create: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


_DIALECTS = {
    "docker": Dialect(
        packages="docker.io",
        repair="start its daemon: sudo systemctl start docker",
        no_gateway=f"--opt={BRIDGE}inhibit_ipv4=true",
        build_pulling=("--pull",),
    ),
    "podman": Dialect(
        packages="podman uidmap slirp4netns",
        repair="repair its set-up: podman system migrate (it needs uidmap and a subuid range)",
        no_gateway="--disable-dns",
        # Its own format drops an image's HEALTHCHECK.
        build_pulling=("--format=docker", "--pull=always"),
        build=("--format=docker", "--pull=missing"),
        # It would otherwise commit a layer for each line, and may ask a registry.
        build_ours=("--layers=false", "--pull=never"),
        create=("--http-proxy=false",),
        # Only containers of ours join a namespace of ours.
        remove=("--time=0", "--ignore", "--depend"),
    ),
}


class Engine(EngineFacts):
    """An engine whose commands can be run. Other layers get only its `facts`."""

    @classmethod
    def of(cls, facts: EngineFacts) -> Self:
        """Gives the engine that these facts describe."""
        return cls(**vars(facts))

    @property
    def facts(self) -> EngineFacts:
        return EngineFacts(**vars(self))

    @property
    def dialect(self) -> Dialect:
        return _DIALECTS[self.name]

    @property
    def program(self) -> str:
        return self.called or self.name

    def run(self, *arguments: str, timeout: float = 60, stdin: IO[bytes] | None = None) -> str:
        """Runs one engine command and gives its output. Raises EngineRefused if it fails."""
        seconds = timeouts.timeout(timeout)
        command = f"{self.program} {arguments[0]}"
        try:
            done = subprocess.run(
                [self.program, *arguments],
                stdin=stdin or subprocess.DEVNULL,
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
        """Runs one engine command, and parses its output as JSON."""
        output = self.run(*arguments, timeout=timeout)
        try:
            return json.loads(output)
        except ValueError:
            raise Blocked(f"`{self.name} {arguments[0]}` printed no JSON", _DOCTOR) from None

    def remove_containers(self, *names: str, timeout: float = 30) -> None:
        """Removes containers by force, with their anonymous volumes."""
        self.run("rm", "--force", "--volumes", *self.dialect.remove, *names, timeout=timeout)


def find_engine(name: str, *, or_stand_in: bool = False) -> Engine:
    """Asks an engine what it is. Raises Blocked, with the fix, if it does not answer.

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
        package = Engine(name).dialect.packages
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
    engine = Engine(name)
    fix = engine.dialect.repair
    if "permission denied" in said.lower() and not engine.flavour.daemonless:
        fix = 'join its group, then log in again: sudo usermod -aG docker "$USER"'
    return Blocked(f"{name} does not answer: {said}", fix)
