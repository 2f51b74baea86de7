"""Docker and Podman, through their command lines."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Self

from conformance.backends.container.engine_info import facts_of
from conformance.backends.container.installation import how_to_install, how_to_repair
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

    #: For `network create`: the host gets no address on it.
    no_gateway: str
    #: For `build`: with and without a pull of its bases, and for an image of our own.
    build_pulling: tuple[str, ...]
    build: tuple[str, ...] = ()
    build_ours: tuple[str, ...] = ()
    #: Faster than a layer for each line.
    one_layer: tuple[str, ...] = ()
    create: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


_DIALECTS = {
    "docker": Dialect(
        no_gateway=f"--opt={BRIDGE}inhibit_ipv4=true",
        build_pulling=("--pull",),
    ),
    "podman": Dialect(
        no_gateway="--disable-dns",
        # Its own format drops an image's HEALTHCHECK.
        build_pulling=("--format=docker", "--pull=always"),
        build=("--format=docker", "--pull=missing"),
        build_ours=("--pull=never",),
        one_layer=("--layers=false",),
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
        raise Blocked(f"{name} is not installed", _instead_of(name) + how_to_install(name))
    try:
        info = Engine(name).json("info", "--format", "{{json .}}", timeout=30)
    except EngineRefused as error:
        raise _unusable(name, error.reason) from None
    if errors := info.get("ServerErrors"):
        raise _unusable(name, " ".join(errors))
    if not info.get("host"):
        _refuse_podmans_socket(name, info)
    return Engine.of(facts_of(info, name))


def _instead_of(missing: str) -> str:
    """Podman is the default, so whoever has only Docker meets this first."""
    with suppress(Blocked):
        if missing == "podman" and find_engine("docker"):
            return "pass --engine docker, since Docker works here; or "
    return ""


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
    return Blocked(f"{name} does not answer: {said}", how_to_repair(name, said))
