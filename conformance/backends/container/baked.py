"""Finds secrets in an image's config, history and layers. Only their names leave this file."""

from dataclasses import replace

from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, history
from conformance.backends.container.layers import secret_files_in_layers
from conformance.base.secret_shapes import CANARY_PREFIX, is_placeholder, looks_secret, secrets_in
from conformance.model.launch import Launch, Variable
from conformance.model.look import Look


def baked_secrets(engine: Engine, image: Image) -> Look[tuple[str, str]]:
    """Finds the secrets built into an image: each one's name or path, with where it is."""
    steps = history(engine, image)
    layers = secret_files_in_layers(engine, image, steps)
    places = {
        "layers": layers.found,
        "history": secrets_in(steps),
        "command": secrets_in(" ".join([*image.entrypoint, *image.command])),
        "labels": [name for name, value in image.labels.items() if _is_real(name, value)],
        "environment": _secret_variables(image),
    }
    found = {name: place for place, names in places.items() for name in names}
    return Look(tuple(found.items()), layers.missed)


def without_baked_secrets(launch: Launch, image: Image) -> Launch:
    """Overrides the image's secret variables with canaries, as reports quote what is printed."""
    given = {variable.name for variable in launch.environment if variable.value is not None}
    names = [name for name in _secret_variables(image) if name not in given]
    canaries = (Variable(name, f"{CANARY_PREFIX}0", secret=True) for name in names)
    said = (
        f"the image's variable {name} gets a made-up value in place of its secret" for name in names
    )
    return replace(
        launch,
        environment=(*launch.environment, *canaries),
        differences=(*launch.differences, *said),
    )


def _secret_variables(image: Image) -> list[str]:
    pairs = (each.partition("=")[::2] for each in image.environment)
    return [name for name, value in pairs if _is_real(name, value)]


def _is_real(name: str, value: str) -> bool:
    return looks_secret(name, value) and not is_placeholder(value)
