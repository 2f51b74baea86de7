"""The services that start with the measured one, and their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from conformance.launch.compose.service import PROVIDER, Resolved, read_service
from conformance.launch.model import Dependency, Gap, Launch
from conformance.launch.remarks import with_difference, with_gap
from conformance.promises import Promise

_CONDITIONS = ("service_started", "service_healthy", "service_completed_successfully")

Services = Mapping[str, Mapping[str, Any]]


def read_with_dependencies(name: str, beside: Sequence[str], project: Resolved) -> Launch:
    """`beside` names services that start too, though the measured one does not ask for them."""
    services = project.model["services"]
    order = _start_order([*beside, name], services)
    launches: dict[str, Launch] = {}
    for each in order:
        launches[each] = read_service(each, project, launches)
    launch, dependencies = launches.pop(name), []
    for each, other in launches.items():
        if "provider" in services[each]:
            launch = with_gap(launch, _provided(each))
        elif name in _start_order([each], services):
            launch = _without_dependent(launch, each, other)
        else:
            condition = _condition(each, [services[asker] for asker in order])
            dependencies.append(Dependency(each, other, condition, _health_check(services[each])))
    if idle := [each for each in project.sources.services if each not in order]:
        sentence = f"services that {name} does not need are not judged: {', '.join(sorted(idle))}"
        launch = with_difference(launch, sentence)
    return replace(launch, dependencies=tuple(dependencies))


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


def _provided(name: str) -> Gap:
    promises = (Promise.LOOPBACK_PORTS, Promise.NO_VISIBLE_SECRETS)
    return Gap(f"the service {name}", PROVIDER, f"measure the project without {name}", promises)


def _without_dependent(launch: Launch, name: str, dependent: Launch) -> Launch:
    reason = "it starts after the measured service, so it is left out"
    if not dependent.ports:
        return with_difference(launch, f"the service {name}: {reason}")
    fix = f"measure it with --compose and --service {name}, and leave it out of runServices"
    return with_gap(launch, Gap(f"the service {name}", reason, fix, (Promise.LOOPBACK_PORTS,)))
