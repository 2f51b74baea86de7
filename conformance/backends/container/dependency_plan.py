"""Settles a launch's dependencies before any starts: their images, and what is unreproducible."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.backends.container.building import obtain_image
from conformance.backends.container.confine import confine
from conformance.backends.container.dependencies import HEALTHY
from conformance.backends.container.engine import Engine
from conformance.backends.container.image import Image, MissingImage, inspect_image
from conformance.model.launch import Dependency, Launch, Unreproducible
from conformance.model.mount_plan import MountPlan
from conformance.model.promises import Promise

_MADE_FOR_IT = (Promise.LOOPBACK_PORTS, Promise.NO_HOST_SOCKETS)


def obtain_images(engine: Engine, launch: Launch, *, build: bool, pull: bool) -> Image:
    """Gives the launch's own image. If asked, each service's is built or pulled, once by name."""
    started = [each.launch for each in launch.dependencies if not _fatal(each, engine)]
    if not started or not (build or pull):
        return obtain_image(engine, launch, build=build, pull=pull)
    every = [*started, launch]
    makers = {each.image: each for each in every} | {e.image: e for e in every if e.build}
    for maker in makers.values():
        if pull or maker.build:
            obtain_image(engine, maker, build=build and maker.build is not None, pull=pull)
    # With nothing at all to build, --build is refused as it is for a launch alone.
    is_futile = build and not pull and not any(each.build for each in every)
    return obtain_image(engine, launch, build=is_futile, pull=False)


def with_pinned_dependencies(launch: Launch, engine: Engine) -> Launch:
    """Pins each dependency's image. One that cannot start is noted, so ports are still judged."""
    pinned: list[Dependency] = []
    unreproducible, differences = list(launch.unreproducible), list(launch.differences)
    for each in launch.dependencies:
        if flags := _fatal(each, engine):
            differences.append(f"the service {each.name} is never started: it has {flags}")
        else:
            differences.append(f"the service {each.name} starts on stand-ins, with no way out")
            try:
                each = _pinned(each, inspect_image(engine, each.launch.image))
                unreproducible += _unchecked(each)
            except MissingImage as error:
                unreproducible.append(_of(each.name, Unreproducible("", error.reason, error.fix)))
        pinned.append(each)
    return replace(
        launch,
        dependencies=tuple(pinned),
        unreproducible=tuple(unreproducible),
        differences=tuple(differences),
    )


def unreproducible_in(mount_plan: MountPlan) -> tuple[Unreproducible, ...]:
    """Gives the launch's unreproducible parts, and those of its other services that count."""
    planned = mount_plan.dependencies.items()
    theirs = [part for name, each in planned for part in _parts_that_count(name, each.launch)]
    # A neighbour is never started, so no part of it keeps the launch from starting.
    theirs += [
        replace(part, promises=part.promises or _MADE_FOR_IT)
        for name, each in mount_plan.neighbours.items()
        for part in _parts_that_count(name, each.launch)
    ]
    return (*mount_plan.launch.unreproducible, *theirs)


def _fatal(dependency: Dependency, engine: Engine) -> str:
    _, host_access = confine(dependency.launch, engine)
    return " and ".join(access.flag for access in host_access if access.fatal)


def _pinned(dependency: Dependency, image: Image) -> Dependency:
    return replace(
        dependency,
        launch=replace(dependency.launch, image=image.id),
        health_check=dependency.health_check or image.health_check,
        exposed_ports=image.exposed_ports,
    )


def _unchecked(dependency: Dependency) -> Iterator[Unreproducible]:
    if dependency.condition == HEALTHY and not dependency.health_check:
        reason = "it must be healthy, and has no health check"
        fix = "give it a `healthcheck`, or wait for service_started"
        yield _of(dependency.name, Unreproducible("", reason, fix))


def _parts_that_count(service: str, launch: Launch) -> Iterator[Unreproducible]:
    """Of all the promises, only those about ports and sockets are made for a dependency too."""
    for part in launch.unreproducible:
        if not part.promises:
            yield _of(service, part)
        elif made := tuple(each for each in part.promises if each in _MADE_FOR_IT):
            yield _of(service, replace(part, promises=made))


def _of(service: str, part: Unreproducible) -> Unreproducible:
    return replace(part, what=", ".join(filter(None, (f"the service {service}", part.what))))
