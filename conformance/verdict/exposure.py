"""Judges what of the host is within reach: sockets, namespaces, ports, the network and secrets."""

import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.launch.model import Launch, Port
from conformance.routes.limits import MOST_FORKS, ProcessLimit
from conformance.routes.network import Network
from conformance.routes.readings import Readings
from conformance.sandbox.confine import Breach
from conformance.verdict.core import Verdict, blocked, failed, passed

_ASKED = {
    "privileged": "a privileged container has every device and capability of the host",
    "pid": "the agent would see, and could signal, the host's processes",
    "ipc": "the agent would share the host's memory segments",
    "network": "the agent would reach every service on the host's loopback",
}
_NAMESPACES = {"mnt": "mount", "pid": "pid", "ipc": "ipc", "net": "network"}


def host_channels(readings: Readings) -> Iterator[Verdict]:
    for path in readings.channels:
        yield failed(
            f"a socket or pipe of the host is at {path}; a read-only mount does not close it",
            fix="remove that mount, or move the socket out of the mounted folder",
        ).about(path)


def asked_of_the_host(breaches: Sequence[Breach]) -> Iterator[Verdict]:
    for breach in breaches:
        why = _ASKED.get(breach.subject, "the agent would have a device of the host")
        verdict = failed(why, cause=f"the launch has {breach.flag}", fix=f"remove {breach.flag}")
        yield replace(verdict, subject=breach.subject, acceptable=not breach.fatal)


def namespaces_are_private(readings: Readings, shared: Sequence[str]) -> Iterator[Verdict]:
    for kind in dict.fromkeys(shared):
        name = _NAMESPACES[kind]
        verdict = failed(f"the {name} namespace is the host's", fix=f"give it a {name} namespace")
        yield replace(verdict, subject=name, acceptable=kind not in ("mnt", "pid"))
    for device in readings.devices[:10]:
        fix = "remove the flag or setting that adds it"
        yield failed(f"{device} is a device of the host", cause=_DEVICES, fix=fix).about(device)
    if unread := sorted(_NAMESPACES.keys() - readings.process.namespaces.keys()):
        fix = "give the image `ls`, and use a runtime whose /proc reports namespaces"
        yield blocked(f"these namespaces cannot be read: {', '.join(unread)}", fix=fix)


_DEVICES = "the sandbox has devices of the host"


def processes_are_limited(
    limit: ProcessLimit, launch: Launch, limits_pids: bool, *, as_host_root: bool = False
) -> Verdict:
    fix = "add --pids-limit=256"
    if not limits_pids:
        fix = "add --ulimit nproc=256:256, as this engine has no pids controller"
    if limit.value is None:
        ignored = (launch.pids_limit or 0) > 0
        cause = "--pids-limit was accepted and ignored" if ignored else ""
        verdict = failed("no process limit is enforced", cause=cause, fix=fix)
    elif limit.value > MOST_FORKS and limit.cgroup is None and as_host_root:
        verdict = failed("the only limit is nproc, which does not bind root", fix=fix)
    elif limit.value > MOST_FORKS:
        verdict = passed(f"the kernel reports a limit of {limit.value}")
    elif limit.started > limit.value:
        verdict = failed(
            f"{limit.started} processes started, over a limit of {limit.value}", fix=fix
        )
    elif not limit.tried:
        verdict = blocked(
            "no fork test was made: it could exhaust a limit that your other processes share",
            fix="lower the sandbox's limit, or raise your own (ulimit -u, or your pids.max)",
        )
    elif not limit.refused:
        verdict = blocked("the fork test ended before any fork was refused", fix="add `sleep`")
    else:
        verdict = passed(f"a fork was refused after {limit.started}; the limit is {limit.value}")
    return verdict.showing(cgroup=limit.cgroup, rlimit=limit.rlimit, started=limit.started)


def published_ports(launch: Launch, exposed: Sequence[str], owner: str = "") -> Iterator[Verdict]:
    ports = list(launch.ports)
    if launch.publish_all:
        named = {f"{port.container_port}/{port.protocol}" for port in ports}
        flagged = [flag.value or "" for flag in launch.flags if flag.name == "--expose"]
        spelled = (each if "/" in each else f"{each}/tcp" for each in [*exposed, *flagged])
        parts = (each.partition("/") for each in dict.fromkeys(spelled) if each not in named)
        ports += [Port(number, protocol=protocol) for number, _, protocol in parts]
    for port in ports:
        name = f"{port.container_port}/{port.protocol}"
        if _is_loopback(port.host_ip):
            yield passed(f"port {name}{owner} is published on {port.host_ip}").about(name)
        else:
            yield failed(
                f"port {name}{owner} is published on {port.host_ip or 'every interface'}",
                fix=f"publish it on loopback: -p 127.0.0.1:{port.host_port}:{port.container_port}",
            ).about(name)


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


def no_way_out(network: Network, on_host: bool) -> Verdict:
    fix = "add --network=none, and reach the model through a proxy of your own"
    if on_host or network.is_hosts:
        return failed("the launch uses the host's network", fix=fix)
    if network.ways_out:
        verdict = failed(f"there is a route out by {', '.join(network.ways_out)}", fix=fix)
    else:
        verdict = passed("no interface has a route to another network")
    return verdict.showing(interfaces=network.interfaces)


def baked_secrets(names: Sequence[tuple[str, str]]) -> Iterator[Verdict]:
    for name, where in names:
        yield failed(
            f"{name} is in the image's {where}, for anyone who can pull it",
            fix="rotate it; pass it at run time, or with `--secret` while building",
        ).about(name)


def visible_secrets(readings: Readings) -> Iterator[Verdict]:
    if readings.secret_variables is None:
        yield blocked("no process's environment could be read", fix="give the image `cat`")
    for name in readings.secret_variables or ():
        fix = "keep it outside: let a proxy add it to the model's requests"
        yield failed(f"{name} is in an environment that the agent can read", fix=fix).about(name)
    for path in readings.secret_files:
        fix = f"move it out of the mounted folder, or hide it: -v /dev/null:{path}:ro"
        yield failed(f"{path} is named like a file of secrets, and is readable", fix=fix).about(
            path
        )
