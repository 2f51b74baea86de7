"""Judges what of the host is exposed: sockets, namespaces, processes, ports and the network."""

import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import replace

from conformance.base.remedy import Change, Remedy
from conformance.model.engine import EngineFacts
from conformance.model.launch import BRIDGE, Launch, NamedNetwork, Port, network_owner
from conformance.model.look import Look
from conformance.model.mount_plan import HostAccess
from conformance.model.readings import MOST_FORKS, Network, Process, ProcessLimit
from conformance.verdict.core import Verdict, all_of, blocked, failed, passed

_ASKED = {
    "privileged": "a privileged container has every device and capability of the host",
    "pid": "the agent would see, and could signal, the host's processes",
    "ipc": "the agent would share the host's memory segments",
    "network": "the agent would reach every service on the host's loopback",
}
_NAMESPACES = {"mnt": "mount", "pid": "pid", "ipc": "ipc", "net": "network"}
_DEVICES = "the sandbox has devices of the host"
_SHARES = {
    "mnt": "it has the host's mounts",
    "pid": "it can see the host's processes",
    "ipc": "it shares memory segments with the host",
    "net": "it can reach the host's loopback",
}
ON_THE_HOSTS_NETWORK = "the launch is on the host's network"


def host_channels(channels: Look[str]) -> list[Verdict]:
    """Judges whether any socket or pipe of the host shows inside."""
    found = (
        failed(
            f"a socket or pipe of the host is at {path}; a read-only mount does not close it",
            fix=Remedy(Change.REMOVE_SOCKET),
        ).about(path)
        for path in channels.found
    )
    sound = passed("no mount is, or holds, a socket or a pipe of the host")
    return all_of(found, channels.missed, otherwise=sound)


def engines_over_tcp(variables: Look[tuple[str, bool]], launch: Launch) -> list[Verdict]:
    """Judges whether a variable names a usable engine. Each comes with whether it is loopback."""
    network = network_owner(launch).network
    is_shared = (launch.network or "").startswith(("host", "service:", "container:")) or any(
        (other.network or "").startswith("service:") for other in launch.others
    )
    names = [name for name, is_loopback in variables.found if is_shared or not is_loopback]
    found = (
        failed(
            f"{name} names a container engine over the network, which is as good as its socket",
            fix=f"remove {name}, and keep that engine off the agent's networks",
        ).about(name)
        for name in dict.fromkeys(names)
        if is_shared or network != "none"
    )
    sound = passed("no variable names a container engine that the agent could reach")
    return all_of(found, variables.missed, otherwise=sound)


def asked_of_the_host(host_access: Sequence[HostAccess]) -> Iterator[Verdict]:
    """Fails the launch for each privilege, namespace or device of the host that it asks for."""
    for access in host_access:
        why = _ASKED.get(access.subject, "the agent would have a device of the host")
        fix = Remedy(Change.REMOVE_ACCESS, access.flag)
        verdict = failed(why, cause=f"the launch has {access.flag}", fix=fix)
        yield replace(verdict, subject=access.subject, acceptable=not access.fatal)


def namespaces_are_private(
    process: Process, shared: Sequence[str], devices: Look[str]
) -> list[Verdict]:
    """Judges whether namespaces and devices are the sandbox's own. `shared` are the host's."""
    found = []
    for kind in dict.fromkeys(shared):
        name = _NAMESPACES[kind]
        fix = Remedy(Change.OWN_NAMESPACE, name)
        verdict = failed(f"the {name} namespace is the host's: {_SHARES[kind]}", fix=fix)
        found.append(replace(verdict, subject=name, acceptable=kind not in ("mnt", "pid")))
    for device in devices.found:
        fix = Remedy(Change.REMOVE_DEVICE, device)
        verdict = failed(f"{device} is a device of the host", cause=_DEVICES, fix=fix)
        found.append(verdict.about(device))
    if unread := sorted(_NAMESPACES.keys() - process.namespaces.keys()):
        fix = Remedy(Change.ADD_PROGRAMS, "`ls`, and use a runtime whose /proc reports namespaces")
        found.append(blocked(f"these namespaces cannot be read: {', '.join(unread)}", fix=fix))
    sound = passed("the mount, PID, IPC and network namespaces and the devices are its own")
    return all_of(found, devices.missed, otherwise=sound)


def processes_are_limited(
    limit: ProcessLimit, launch: Launch, *, as_host_root: bool | None
) -> Verdict:
    """Judges whether a process limit binds: by the fork test, unless the limit is too high."""
    fix = Remedy(Change.LIMIT_PROCESSES)
    if limit.unread:
        verdict = blocked(limit.unread.reason, fix=limit.unread.fix)
    elif limit.is_outside:
        verdict = passed(f"the host's kernel holds gVisor to {limit.cgroup} processes")
    elif limit.is_lowered:
        verdict = passed(f"nproc is {limit.rlimit}, and a fork was refused under a lower one")
    elif limit.value is None:
        ignored = (launch.pids_limit or 0) > 0
        cause = "the launch's process limit was accepted and ignored" if ignored else ""
        verdict = failed("no process limit is enforced", cause=cause, fix=fix)
    elif limit.value > MOST_FORKS and limit.cgroup is None and as_host_root is not False:
        verdict = failed("the only limit is nproc, which does not bind root", fix=fix)
    elif limit.value > MOST_FORKS:
        verdict = passed(f"the kernel reports a limit of {limit.value}")
    elif limit.started > limit.value:
        seen = f"{limit.started} processes started, over a limit of {limit.value}"
        verdict = failed(seen, fix=fix)
    elif not limit.tried:
        verdict = blocked(
            "the process limit was not tested: that could exhaust one that your processes share",
            fix="lower the sandbox's limit, or raise your own (ulimit -u, or your pids.max)",
        )
    elif not limit.refused:
        verdict = blocked(
            "the test of the process limit ended before it reached the limit",
            fix=Remedy(Change.ADD_PROGRAMS, "`sleep`"),
        )
    else:
        verdict = passed(f"a fork was refused after {limit.started}; the limit is {limit.value}")
    return verdict.showing(cgroup=limit.cgroup, rlimit=limit.rlimit, started=limit.started)


def published_ports(launch: Launch, exposed: Sequence[str], owner: str = "") -> Iterator[Verdict]:
    """Judges whether each published port is kept on loopback. `owner` follows it in messages."""
    ports, on_host = list(launch.ports), launch.network == "host"
    if launch.publish_all or on_host:
        named = {f"{port.container_port}/{port.protocol}" for port in ports}
        spelled = (each if "/" in each else f"{each}/tcp" for each in [*exposed, *launch.exposed])
        parts = (each.partition("/") for each in dict.fromkeys(spelled) if each not in named)
        ports += [Port(number, protocol=protocol) for number, _, protocol in parts]
    for port in ports:
        name = f"{port.container_port}/{port.protocol}"
        if on_host:
            yield failed(
                f"port {name}{owner} is on the host's network, where nothing keeps it on loopback",
                cause=ON_THE_HOSTS_NETWORK,
                fix=Remedy(Change.LEAVE_HOST_NETWORK),
            ).about(name)
        elif _is_loopback(port.host_ip):
            yield passed(f"port {name}{owner} is published on {port.host_ip}").about(name)
        else:
            yield failed(
                f"port {name}{owner} is published on {port.host_ip or 'every interface'}",
                fix=Remedy(Change.PUBLISH_ON_LOOPBACK, port.container_port, port.host_port),
            ).about(name)


def unguarded_networks(launch: Launch, owner: str = "") -> Iterator[Verdict]:
    """Fails each Docker option that lets other machines reach a container at its own address."""
    for network in (each for each in launch.networks if not each.internal):
        for option, value in network.options:
            is_mode = option.startswith(f"{BRIDGE}gateway_mode_")
            is_trusting = option == f"{BRIDGE}trusted_host_interfaces"
            is_routed = value == "routed" if is_mode else is_trusting
            if (is_mode and value == "nat-unprotected") or (is_routed and launch.ports):
                ports = "published port" if is_routed else "port"
                verdict = failed(
                    f"other machines can reach every {ports}{owner} on the network {network.name}",
                    cause=f"that network has {option}={value}",
                    fix=f"remove {option} from the network {network.name}",
                )
                yield replace(verdict, subject=network.name, name=f"{network.name} {option}")


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


def no_way_out(network: Network, on_host: bool, gateways: Sequence[str]) -> Verdict:
    """Judges whether the network leads nowhere. The host has an address on each of `gateways`."""
    fix = Remedy(Change.CLOSE_NETWORK)
    if on_host or network.is_hosts:
        return failed("the launch uses the host's network", fix=fix)
    if network.ways_out:
        verdict = failed(
            f"it has a route to other networks, by {', '.join(network.ways_out)}", fix=fix
        )
    elif gateways:
        verdict = failed(
            f"the host's services answer at the gateway of the internal network {gateways[0]}",
            fix=Remedy(Change.REMOVE_GATEWAY),
        ).showing(only_the_gateway=True)
    else:
        verdict = passed("no interface has a route to another network")
    return verdict.showing(interfaces=network.interfaces)


def has_gateway(network: NamedNetwork, engine: EngineFacts) -> bool:
    """Says whether the host has an address on a network. `internal` only stops forwarding."""
    options = dict(network.options)
    if engine.flavour.gateway_only_for_dns:
        return options.get("dns") != "false"
    no_four = options.get(f"{BRIDGE}inhibit_ipv4") in ("true", "1")
    no_four = no_four or options.get(f"{BRIDGE}gateway_mode_ipv4") == "isolated"
    no_six = options.get("ipv6") != "true"
    no_six = no_six or options.get(f"{BRIDGE}gateway_mode_ipv6") == "isolated"
    return not (no_four and no_six)
