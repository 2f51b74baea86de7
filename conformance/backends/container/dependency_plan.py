"""Settles a launch's dependencies before any starts: their images, and which cannot start."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from conformance.backends.container.absence import Absence, lacking
from conformance.backends.container.building import obtain_image
from conformance.backends.container.confine import confine
from conformance.backends.container.dependencies import HEALTHY
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, MissingImage, inspect_image
from conformance.base.errors import Blocked, Obstacle
from conformance.launch.secrecy import hidden
from conformance.model.launch import Dependency, Launch, Unreproducible
from conformance.model.mount_plan import MountPlan
from conformance.model.promises import Promise

_MADE_FOR_IT = (Promise.LOOPBACK_PORTS, Promise.NO_HOST_SOCKETS)


def make_images(engine: Engine, launch: Launch, *, build: bool, pull: bool) -> dict[str, Obstacle]:
    """Builds or pulls each service's image if that is asked for, once by name.

    Gives, by name, the dependencies' images that could not be made. For the launch's own, it
    raises Blocked."""
    if not (build or pull):
        return {}
    every = [*(each.launch for each in launch.dependencies if not _is_fatal(each, engine)), launch]
    makers = {each.image: each for each in every} | {e.image: e for e in every if e.build}
    # With no recipe anywhere, the launch's own is looked for, and --build may be refused.
    looks = build and not any(each.build for each in every)
    unmade = {}
    for name, maker in makers.items():
        builds = build and (maker.build is not None or (looks and maker is launch))
        try:
            if builds or pull:
                obtain_image(engine, maker, build=builds, pull=pull)
        except Blocked as error:
            if name == launch.image:
                raise
            unmade[name] = error.obstacle
    return unmade


def with_pinned_dependencies(
    launch: Launch, engine: Engine, unmade: Mapping[str, Obstacle]
) -> tuple[Launch, dict[str, Absence]]:
    """Pins each dependency's image, and gives by name those that cannot start, in their order."""
    pinned: list[Dependency] = []
    absent: dict[str, Absence] = {}
    for each in launch.dependencies:
        if not _is_fatal(each, engine):
            found = _image_of(each, engine, unmade)
            each = _pinned(each, found) if isinstance(found, Image) else each
            absence = found if isinstance(found, Absence) else _unread(each) or _unchecked(each)
            if absence := absence or lacking(each, absent):
                absent[each.name] = absence
        pinned.append(each)
    return replace(launch, dependencies=tuple(pinned)), absent


def unread_dependencies(launch: Launch) -> dict[str, Absence]:
    """Gives by name the dependencies that cannot start, as far as that shows with no engine."""
    absent: dict[str, Absence] = {}
    for each in launch.dependencies:
        if absence := _unread(each) or lacking(each, absent):
            absent[each.name] = absence
    return absent


def unreproducible_in(mount_plan: MountPlan) -> tuple[Unreproducible, ...]:
    """Gives the launch's unreproducible parts, and those of its other services that count."""
    # No part of another service keeps the agent's container from starting.
    theirs = (
        part for name, each in mount_plan.others.items() for part in _that_count(name, each.launch)
    )
    unasked = (
        Unreproducible(
            f"the service {each.name}, --publish-all",
            f"the service {each.name} publishes every port of its image, which is not read",
            "publish its ports one by one, on 127.0.0.1",
            (Promise.LOOPBACK_PORTS,),
        )
        for each in mount_plan.launch.neighbours
        if each.shares and each.launch.publish_all
    )
    return (*mount_plan.launch.unreproducible, *theirs, *unasked)


def _is_fatal(dependency: Dependency, engine: Engine) -> bool:
    _, host_access = confine(dependency.launch, engine)
    return any(access.fatal for access in host_access)


def _image_of(
    dependency: Dependency, engine: Engine, unmade: Mapping[str, Obstacle]
) -> Image | Absence:
    """An older image of the same name never stands in for one that could not be made."""
    launch, another = dependency.launch, f"--image {dependency.name}=NAME"
    if obstacle := unmade.get(launch.image):
        fix = f"{obstacle.fix}; or pass {another}"
        return Absence(hidden(obstacle.reason), hidden(fix), has_image=False)
    try:
        return inspect_image(engine, launch.image)
    except MissingImage as error:
        fix = f"pass {'--build' if launch.build else '--pull'}, or {another}"
        return Absence(hidden(error.reason), fix, has_image=False)


def _pinned(dependency: Dependency, image: Image) -> Dependency:
    return replace(
        dependency,
        launch=replace(dependency.launch, image=image.id),
        health_check=dependency.health_check or image.health_check,
        exposed_ports=image.exposed_ports,
    )


def _unread(dependency: Dependency) -> Absence | None:
    part = next((each for each in dependency.launch.unreproducible if not each.promises), None)
    return Absence(hidden(f"{part.what}: {part.reason}"), hidden(part.fix)) if part else None


def _unchecked(dependency: Dependency) -> Absence | None:
    if dependency.condition != HEALTHY or dependency.health_check:
        return None
    fix = "give it a `healthcheck`, or wait for service_started"
    return Absence("it must be healthy, and has no health check", fix)


def _that_count(service: str, launch: Launch) -> Iterator[Unreproducible]:
    """Of all the promises, only those about ports and sockets are made for another service too."""
    for part in launch.unreproducible:
        if made := tuple(each for each in part.promises or _MADE_FOR_IT if each in _MADE_FOR_IT):
            yield replace(part, what=f"the service {service}, {part.what}", promises=made)
