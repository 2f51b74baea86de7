"""Judges the other services that the agent starts with or can reach, by what they ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.engine_address import is_loopback_address, names_an_engine
from conformance.base.remedy import Change, Remedy
from conformance.model.launch import Launch
from conformance.model.mount_plan import HostAccess, MountPlan, Role
from conformance.verdict.core import Verdict, failed, unseen
from conformance.verdict.exposure import published_ports, unguarded_networks


def never_started(name: str, host_access: Sequence[HostAccess]) -> Iterator[Verdict]:
    """Fails another service for each flag that keeps it from starting. None can be accepted."""
    for access in host_access:
        if access.fatal:
            verdict = failed(
                f"the service {name} would have the host within reach, so it was not started",
                cause=f"the service {name} has {access.flag}",
                fix=Remedy(Change.REMOVE_ACCESS, access.flag, name, "do without that service"),
            ).showing(service=name)
            yield replace(verdict, subject=f"{name}:{access.subject}", acceptable=False)


def sockets_of(name: str, mount_plan: MountPlan) -> Iterator[Verdict]:
    """Fails another service for each host socket or container engine that it could pass on.

    A folder that is closed to us is usually that service's own data, and is only listed.
    """
    yield from (unseen(part.obstacle) for part in mount_plan.unscanned if not part.closed)
    for way in mount_plan.shown(Role.CHANNEL):
        verdict = failed(
            f"the service {name} has a socket of the host at {way.inside}, and can pass it on",
            fix=f"remove that mount from {name}, or accept it if {name} keeps it from the agent",
        ).showing(service=name)
        yield replace(verdict, subject=way.inside, name=f"{name}:{way.inside}")
    for variable in mount_plan.launch.environment:
        value = variable.value or ""
        # An engine on the service's own loopback is one that it runs, and its flags show that.
        is_its_own = is_loopback_address(value) and mount_plan.launch.network != "host"
        if names_an_engine(variable.name, value) and not is_its_own:
            verdict = failed(
                f"{variable.name} gives the service {name} a container engine to pass on",
                fix=f"remove it from {name}, or accept it if {name} keeps it from the agent",
            ).showing(service=name)
            yield replace(verdict, subject=variable.name, name=f"{name}:{variable.name}")


def ports_of(name: str, launch: Launch, exposed: Sequence[str]) -> Iterator[Verdict]:
    """Judges whether another service's ports are kept on the host's loopback."""
    for verdict in unguarded_networks(launch, f" of {name}"):
        yield replace(verdict, name=f"{name}:{verdict.name}")
    for verdict in published_ports(replace(launch, network=None), exposed, f" of {name}"):
        fix = Remedy(Change.SERVICE_ON_LOOPBACK, name)
        yield replace(verdict, name=f"{name}:{verdict.subject}", fix=fix)
    if launch.network == "host":
        known = f" ({', '.join(exposed)})" if exposed else ""
        yield failed(
            f"{name} uses the host's network, so nothing keeps its ports{known} on loopback",
            fix=Remedy(Change.SERVICE_OFF_HOST, name),
        ).about(name)
