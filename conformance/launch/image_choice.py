"""Reads `--image NAME` and `--image SERVICE=NAME`, and puts those images in a launch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from conformance.base.errors import BadInput
from conformance.model.launch import Dependency, Launch, Neighbour, with_difference

EMPTY_NAME = "an image's name is empty; is a variable unset?"

Other = TypeVar("Other", Dependency, Neighbour)


@dataclass(frozen=True)
class ImageChoice:
    """The images that the user names in place of a launch's own."""

    own: str | None = None
    by_service: Mapping[str, str] = field(default_factory=dict)


def read_image_choice(words: Sequence[str]) -> ImageChoice:
    """Reads the values of `--image`. Of two for one container, the later one wins."""
    own, by_service = None, {}
    for word in words:
        # No image's name holds an equals sign.
        service, is_named, image = word.partition("=")
        if not (image if is_named else word):
            raise BadInput(EMPTY_NAME)
        if not service:
            raise BadInput("--image SERVICE=NAME: the service's name is empty")
        if is_named:
            by_service[service] = image
        else:
            own = word
    return ImageChoice(own, by_service)


def with_images(launch: Launch, choice: ImageChoice) -> Launch:
    """Gives the launch with the chosen images. Raises BadInput for a service that it lacks.

    A service that is given an image loses its `build`, so that --build never overwrites that tag.
    The plain NAME is, with --build, the tag that the launch's own build gets."""
    images = choice.by_service
    _refuse_unknown(launch, list(images))
    if launch.service in images:
        if choice.own:
            raise BadInput(f"--image NAME and --image {launch.service}=NAME name one container")
        launch = replace(launch, image=images[launch.service], build=None)
    for name, image in images.items():
        if name != launch.service:
            launch = with_difference(launch, f"the service {name} has {image} in place of its own")
    return replace(
        launch,
        image=choice.own or launch.image,
        dependencies=tuple(_with_image(each, images) for each in launch.dependencies),
        neighbours=tuple(_with_image(each, images) for each in launch.neighbours),
    )


def chosen_for_others(chosen: Launch, written: Launch) -> ImageChoice:
    """Gives the choice that made the other services of `chosen` from those of `written`."""
    before = _others(written)
    changed = {
        name: other.image
        for name, other in _others(chosen).items()
        if name in before and (other.image, other.build) != (before[name].image, before[name].build)
    }
    return ImageChoice(by_service=changed)


def _others(launch: Launch) -> dict[str, Launch]:
    dependencies = {each.name: each.launch for each in launch.dependencies}
    return dependencies | {each.name: each.launch for each in launch.neighbours}


def _refuse_unknown(launch: Launch, names: Sequence[str]) -> None:
    known = sorted(filter(None, {launch.service, *_others(launch)}))
    for name in names:
        if name not in known:
            there = f"its services are: {', '.join(known)}" if known else "give --image NAME"
            raise BadInput(f"--image: the launch starts or reaches no service {name!r}; {there}")


def _with_image(other: Other, images: Mapping[str, str]) -> Other:
    if other.name not in images:
        return other
    return replace(other, launch=replace(other.launch, image=images[other.name], build=None))
