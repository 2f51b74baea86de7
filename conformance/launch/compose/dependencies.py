"""The services that start with the measured one, and their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from conformance.base.errors import BadInput
from conformance.launch.compose.neighbours import Services, neighbour, with_neighbour
from conformance.launch.compose.service import PROVIDER, Resolved, read_service
from conformance.model.launch import (
    Dependency,
    Launch,
    Unreproducible,
    with_unreproducible,
)
from conformance.model.promises import Promise

_CONDITIONS = ("service_started", "service_healthy", "service_completed_successfully")


def read_with_dependencies(
    name: str, beside: Sequence[str], running: Sequence[str], project: Resolved
) -> Launch:
    """Reads a service into a launch, with its dependencies and its neighbours.

    `beside` names services that we start too, though the measured one does not ask for them.
    `running` names further ones that the user's own `up` starts, and we do not."""
    services = project.model["services"]
    order = _start_order([*beside, name], services)
    launches: dict[str, Launch] = {}
    unread = []
    for each in _start_order([*order, *running], services):
        try:
            launches[each] = read_service(each, project, launches)
        except BadInput as error:
            if each in order:
                raise
            unread.append(unread_services(str(error)))
    launch, dependencies = reduce(with_unreproducible, unread, launches[name]), []
    for each, other in launches.items():
        is_started = each in order and name not in _start_order([each], services)
        if each == name or ("provider" in services[each] and each not in order):
            continue
        check, needs = _health_check(services[each]), tuple(services[each].get("depends_on", ()))
        if "provider" in services[each]:
            launch = with_unreproducible(launch, _provided(each))
        elif is_started:
            condition = _condition(each, [services[asker] for asker in order])
            dependencies.append(Dependency(each, other, condition, check, needs=needs))
        elif found := neighbour(name, each, launches, services):
            condition = _condition(each, [services[asker] for asker in launches])
            found = replace(found, condition=condition, health_check=check, needs=needs)
            launch = with_neighbour(launch, found)
    judged = {
        name,
        *(each.name for each in dependencies),
        *(each.name for each in launch.neighbours),
    }
    if idle := sorted(project.sources.services.keys() - judged):
        said = f"the services that are out of {name}'s reach, or not started: {', '.join(idle)}"
        launch = replace(launch, not_measured=(*launch.not_measured, said))
    return replace(launch, dependencies=tuple(dependencies))


def unread_services(cause: str) -> Unreproducible:
    """Describes other services that cannot be read, as an unreproducible part of the launch."""
    return Unreproducible(
        "the other services",
        f"the agent may reach a service that cannot be read: {cause}",
        "mend that service, or give it a profile if it does not run beside the agent",
        (Promise.NO_HOST_SOCKETS, Promise.LOOPBACK_PORTS),
    )


def _start_order(names: Sequence[str], services: Services) -> list[str]:
    """Compose has refused cycles, and has added links and `service:` values to depends_on."""
    order: dict[str, None] = {}
    pending = list(reversed(names))
    while pending:
        needs = services[pending[-1]].get("depends_on", {})
        if waiting := [each for each in needs if each in services and each not in order]:
            pending.append(waiting[0])
        else:
            order[pending.pop()] = None
    return list(order)


def _condition(name: str, askers: Sequence[Mapping[str, Any]]) -> str:
    """The strictest that any service asks for."""
    asked = {asker.get("depends_on", {}).get(name, {}).get("condition") for asker in askers}
    return next((each for each in reversed(_CONDITIONS) if each in asked), _CONDITIONS[0])


def _health_check(service: Mapping[str, Any]) -> tuple[str, ...]:
    check = service.get("healthcheck", {})
    kind, *words = ["NONE"] if check.get("disable") else check.get("test") or ["NONE"]
    return {"CMD": tuple(words), "CMD-SHELL": ("/bin/sh", "-c", *words)}.get(kind, ())


def _provided(name: str) -> Unreproducible:
    promises = (Promise.LOOPBACK_PORTS, Promise.NO_VISIBLE_SECRETS)
    return Unreproducible(
        f"the service {name}", PROVIDER, f"measure the project without {name}", promises
    )
