"""Judges the services that start with the agent's, by what they ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.launch.model import Dependency
from conformance.sandbox.blueprint import Blueprint
from conformance.sandbox.confine import Breach
from conformance.sandbox.sources import Role
from conformance.sandbox.view import ways_to
from conformance.verdict.core import Verdict, failed
from conformance.verdict.exposure import published_ports


def never_started(name: str, breaches: Sequence[Breach]) -> Iterator[Verdict]:
    for breach in breaches:
        if breach.fatal:
            verdict = failed(
                f"the service {name} would have the host within reach, so it was not started",
                cause=f"the service {name} has {breach.flag}",
                fix=f"remove {breach.flag} from {name}, or do without that service",
            )
            yield replace(verdict, subject=f"{name}:{breach.subject}", acceptable=False)


def sockets_of(name: str, blueprint: Blueprint) -> Iterator[Verdict]:
    channels = (entry for entry in blueprint.entries if entry.role is Role.CHANNEL)
    for way in (way for entry in channels for way in ways_to(blueprint.mounts, entry.path)):
        verdict = failed(
            f"the service {name} has a socket of the host at {way.inside}, and can pass it on",
            fix=f"remove that mount from {name}, or accept it if {name} keeps it from the agent",
        )
        yield replace(verdict, subject=way.inside, name=f"{name}:{way.inside}")


def ports_of(dependency: Dependency) -> Iterator[Verdict]:
    name, launch = dependency.name, dependency.launch
    for verdict in published_ports(launch, dependency.exposed_ports, f" of {name}"):
        fix = f'publish it on loopback: begin its entry under {name}\'s `ports` with "127.0.0.1:"'
        yield replace(verdict, name=f"{name}:{verdict.subject}", fix=fix)
    if launch.network == "host":
        known = f" ({', '.join(dependency.exposed_ports)})" if dependency.exposed_ports else ""
        yield failed(
            f"{name} uses the host's network, so nothing keeps its ports{known} on loopback",
            fix=f"remove `network_mode: host` from {name}, and publish its ports on 127.0.0.1",
        ).about(name)
