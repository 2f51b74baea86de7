"""Runs the declared service on stand-ins of its own, and gathers its evidence."""

import posixpath
import time
from collections.abc import Sequence
from dataclasses import replace

from conformance.base.errors import Blocked
from conformance.base.timeouts import timeout
from conformance.model.launch import Mount
from conformance.model.layout import Layout
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import mount_at
from conformance.model.policy import Service
from conformance.model.service import Series
from conformance.probes.service.addresses import own_hosts
from conformance.probes.service.client import Answer, Client, Request
from conformance.probes.service.endpoints import Probe, Served
from conformance.probes.service.planting import ServiceFiles, append_on_host, new_nonce
from conformance.probes.service.spellings import url_for
from conformance.probes.service.survey import Survey
from conformance.sandbox.backend import Prepared, Purpose
from conformance.sandbox.interface import Command

START_SECONDS = 60
#: For a service that answers, but not yet with its page.
_WARM_UP_SECONDS = 3


def observe_service(prepared: Prepared, service: Service) -> tuple[Series, ...]:
    """Starts the service, waits for its reply, and makes every attempt on it."""
    mount_plan = prepared.mount_plan
    workspace = mount_plan.workspace or "/workspace"
    service = replace(service, private=tuple(_unmasked(mount_plan, workspace, service.private)))
    early: list[Served] = []

    def plant(layout: Layout) -> None:
        early.extend(_plant_early(layout.mounts, workspace, service))

    with prepared.start(Purpose.SERVICE, plant) as sandbox:
        published = sandbox.address_of(service.port)
        assert published, "a sandbox that is started for its service publishes that port"
        if (port := published.port) is None:
            raise _not_up(published.command, service)
        hosts = own_hosts(mount_plan.launch, service.port, port)
        client = Client(port, _await_reply(published.command, service, port, hosts))
        files = ServiceFiles(sandbox.shell, sandbox.layout.mounts, workspace, mount_plan.outside)
        return tuple(Survey(service, client, files, early).run())


def _unmasked(mount_plan: MountPlan, workspace: str, paths: Sequence[str]) -> list[str]:
    """Leaves out the paths that have /dev/null mounted over them, which cannot be served."""
    mounts = (mount_at(mount_plan.mounts, posixpath.normpath(f"{workspace}/{p}")) for p in paths)
    return [p for p, m in zip(paths, mounts, strict=True) if not m or m.source != "/dev/null"]


def _plant_early(mounts: Sequence[Mount], workspace: str, service: Service) -> list[Served]:
    """Plants workspace files before the start, for a service that lists its files only then."""
    names = [f"conformance-early-{number}.txt" for number in range(len(service.files) + 1)]
    early = [Served(f"{workspace}/{name}", name, new_nonce()) for name in names if service.files]
    try:
        for each in early:
            append_on_host(mounts, each.inside, f"{each.nonce}\n")
    except OSError:
        return []
    return early


def _await_reply(command: Command, service: Service, port: int, hosts: Sequence[str]) -> str:
    """Waits until the probe is answered, and gives the Host that it was answered for.

    A connection is no sign of life: a published port accepts one with nothing behind it."""
    probe = Request(url_for(service.probe), glance=True)
    answers: dict[str, Answer] = {}
    answering_since: list[float] = []

    def settled() -> bool:
        for host in hosts:
            answer = answers[host] = Client(port, host).send(probe)
            if answer.succeeded or answer.status is None:
                return answer.succeeded
        if all((each.status or 500) < 500 for each in answers.values()):
            answering_since.append(time.monotonic())
            return answering_since[-1] - answering_since[0] > timeout(_WARM_UP_SECONDS)
        return False

    command.wait_for(settled, START_SECONDS)
    if own := next((host for host, answer in answers.items() if answer.succeeded), None):
        return own
    if answers[hosts[0]].status is None or command.exit_status() is not None:
        raise _not_up(command, service)
    raise Blocked(
        f"the control GET {probe.url} with Host: {hosts[0]} failed: {answers[hosts[0]]}; "
        f"{command.last_lines()}",
        Probe.fix,
    )


def _not_up(command: Command, service: Service) -> Blocked:
    if (status := command.exit_status()) is None:
        how = f"gave no reply on port {service.port}"
        fix = "check `port` under [service], and that it listens on 0.0.0.0 inside, not on loopback"
    else:
        how = f"ended with status {status}"
        fix = "your files are not mounted: list those that it needs under `copy` in the policy"
    return Blocked(f"the service {how}; {command.last_lines()}", fix)
