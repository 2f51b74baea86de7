"""An image as its engine describes it. A tag is resolved once, and the id used from then on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.base.errors import Blocked

_MISSING = ("no such image", "image not known", "failed to find image", "no such object")


class MissingImage(Blocked):
    """The engine does not have the image."""


@dataclass(frozen=True)
class Image:
    """An image's id, and the settings with which it starts a container."""

    id: str
    digest: str = ""
    user: str = ""
    workdir: str = ""
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    environment: tuple[str, ...] = field(default=(), repr=False)
    volumes: tuple[str, ...] = ()
    exposed_ports: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: As an argument list.
    health_check: tuple[str, ...] = field(default=(), repr=False)


def inspect_image(engine: Engine, name: str) -> Image:
    """Asks the engine about an image. Raises MissingImage if it does not have it."""
    try:
        found = engine.json("image", "inspect", "--", name, timeout=30)[0]
    except EngineRefused as error:
        if not any(words in error.reason.lower() for words in _MISSING):
            raise
        raise MissingImage(
            f"{engine.name} has no image {name}",
            f"build it with {engine.name}, or pass --build or --pull",
        ) from None
    config = found.get("Config") or {}
    health = config.get("Healthcheck") or found.get("Healthcheck") or {}
    kind, *test = health.get("Test") or ["NONE"]
    return Image(
        id="sha256:" + found["Id"].removeprefix("sha256:"),
        digest=found.get("Digest") or "".join(found.get("RepoDigests") or ()).rpartition("@")[2],
        user=config.get("User") or "",
        workdir=config.get("WorkingDir") or "",
        entrypoint=tuple(config.get("Entrypoint") or ()),
        command=tuple(config.get("Cmd") or ()),
        environment=tuple(config.get("Env") or ()),
        volumes=tuple(config.get("Volumes") or ()),
        exposed_ports=tuple(config.get("ExposedPorts") or ()),
        labels=config.get("Labels") or {},
        health_check={"CMD": tuple(test), "CMD-SHELL": ("/bin/sh", "-c", *test)}.get(kind, ()),
    )


def history(engine: Engine, image: Image) -> str:
    """Gives the commands that made the image's layers."""
    return engine.run("history", "--no-trunc", "--format", "{{.CreatedBy}}", image.id)
