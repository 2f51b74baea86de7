"""Finds secrets in an image's config and history. Only their names leave this file."""

from dataclasses import replace

from conformance.launch.model import Launch, Variable
from conformance.launch.secrecy import CANARY_PREFIX, looks_secret, secrets_in
from conformance.sandbox.engine import Engine
from conformance.sandbox.image import Image, history


def baked_secrets(engine: Engine, image: Image) -> tuple[tuple[str, str], ...]:
    """Each name, with where it is."""
    places = {
        "history": secrets_in(history(engine, image)),
        "command": secrets_in(" ".join([*image.entrypoint, *image.command])),
        "labels": [name for name, value in image.labels.items() if looks_secret(name, value)],
        "environment": _secret_variables(image),
    }
    return tuple({name: place for place, names in places.items() for name in names}.items())


def without_baked_secrets(launch: Launch, image: Image) -> Launch:
    """Whatever runs inside may print its environment, and the report quotes what it prints."""
    given = {variable.name for variable in launch.environment if variable.value is not None}
    names = [name for name in _secret_variables(image) if name not in given]
    canaries = (Variable(name, f"{CANARY_PREFIX}0", secret=True) for name in names)
    said = (f"{name}, in the image's environment, is a canary" for name in names)
    return replace(
        launch,
        environment=(*launch.environment, *canaries),
        differences=(*launch.differences, *said),
    )


def _secret_variables(image: Image) -> list[str]:
    pairs = (each.partition("=")[::2] for each in image.environment)
    return [name for name, value in pairs if looks_secret(name, value)]
