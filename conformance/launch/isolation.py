"""Namespace, network and security flags, whose values can name something real."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.base.errors import BadInput
from conformance.base.textfile import read_text
from conformance.launch.mounts import MOUNT_PROMISES
from conformance.launch.networks import Pairs, read_options, with_networks, with_options
from conformance.launch.switches import is_on
from conformance.model.launch import (
    Flag,
    Launch,
    NamedNetwork,
    Unreproducible,
    with_difference,
    with_unreproducible,
    without,
)
from conformance.model.promises import Promise

#: What joining someone else's namespace could break. /proc/PID/root opens a process's mounts.
NAMESPACES = {
    "--network": (Promise.PRIVATE_NAMESPACES, Promise.LOOPBACK_PORTS, Promise.NO_NETWORK),
    "--pid": (Promise.PRIVATE_NAMESPACES, *MOUNT_PROMISES),
    "--ipc": (Promise.PRIVATE_NAMESPACES,),
    "--uts": (Promise.PRIVATE_NAMESPACES,),
    "--cgroupns": (Promise.PRIVATE_NAMESPACES,),
    "--userns": (),
}
_BUILT_IN = ("bridge", "default", "private", "slirp4netns", "pasta")
_HARMLESS = re.compile(
    r"seccomp=(unconfined|builtin)|apparmor=unconfined|label=(disable|nested)"
    r"|(systempaths|mask|unmask|proc-opts|writable-cgroups)=.*"
)


def with_namespace(launch: Launch, name: str, value: str) -> Launch:
    """Applies --network, --pid or the like. Joining a real namespace is marked unreproducible."""
    fields = read_options(value) if name == "--network" else ()
    if named := [text for key, text in fields if key == "name" and text]:
        value = named[0]
    if value.startswith(("container:", "ns:", "/")):
        part = Unreproducible(
            f"{name} {value}",
            "it joins a real namespace, which is never entered",
            f"measure the launch without {name}, or describe both containers in a compose file",
            NAMESPACES[name],
        )
        return with_unreproducible(without(launch, Flag(name, value)), part)
    if name == "--network":
        # Podman also takes several names with commas between them.
        for network in [value] if ":" in value else value.split(","):
            launch = _with_network(launch, network, fields if named else ())
        return launch
    field: dict[str, Any] = {name.removeprefix("--"): value or None}
    return replace(launch, **field)


def in_network_of(launch: Launch, flag: Flag, name: str, owner: Launch) -> Launch:
    """Has `--network container:...` join the service `name`, which is known and no real one."""
    what = f"{flag.name} {flag.value}"
    return replace(
        launch,
        network=f"service:{name}",
        internal_network=owner.internal_network,
        left_out=tuple(each for each in launch.left_out if each != flag),
        unreproducible=tuple(each for each in launch.unreproducible if each.what != what),
    )


def _with_network(launch: Launch, value: str, fields: Pairs) -> Launch:
    network, _, options = value.partition(":")
    fields = fields or read_options(options)
    if options and all(key in ("ip", "alias") for key, _ in fields):
        said = f"the options of --network {network} apply only where the policy has [network]"
        launch = with_difference(launch, said)
    elif options:
        said = f"the options of --network {network} are left out"
        kept = any(key in ("ip", "alias") for key, _ in fields)
        launch = with_difference(launch, said + ", but for ip and alias under [network]" * kept)
    if options and network == "pasta":
        part = Unreproducible(
            "--network pasta:OPTIONS",
            "pasta's own options can publish ports",
            "publish ports with -p, and leave the options out",
            (Promise.LOOPBACK_PORTS,),
        )
        launch = with_unreproducible(launch, part)
    # Networks add up, so a later one never hides an earlier one that reaches further.
    reach = {None: 0, "none": 1, "host": 3}
    furthest = max(network or None, launch.network, key=lambda name: reach.get(name, 2))
    if network not in ("", "none", "host"):
        joined = with_options(NamedNetwork(network, external=network not in _BUILT_IN), fields)
        launch = with_networks(launch, (*launch.networks, joined))
    return replace(
        launch,
        network=furthest,
        network_options=options if furthest == network else launch.network_options,
    )


def with_security_option(launch: Launch, text: str) -> Launch:
    """Applies one --security-opt, or leaves it out and records why it cannot be reproduced."""
    key, *values = re.split("[=:]", text, maxsplit=1)
    value = values[0] if values else None
    option = f"{key}={value}"
    if key in ("no-new-privileges", "seccomp"):
        others = tuple(each for each in launch.security_options if each.partition("=")[0] != key)
        launch = replace(launch, security_options=others)
    if key == "no-new-privileges":
        option = key if is_on(key, value) else f"{key}=false"
    elif (
        key == "seccomp"
        and value not in (None, "unconfined", "builtin")
        and _is_plain_profile(launch.project / str(value))
    ):
        option = f"seccomp={launch.project / str(value)}"
    elif not _HARMLESS.fullmatch(option):
        return _without_security_option(without(launch, Flag("--security-opt", text)), key)
    return replace(launch, security_options=(*launch.security_options, option))


def _is_plain_profile(file: Path) -> bool:
    """The engine only reads a profile, unless it names a socket to hand system calls to."""
    try:
        return file.is_file() and "listenerpath" not in map(str.lower, json.loads(read_text(file)))
    except (BadInput, OSError, ValueError, TypeError, RecursionError):
        return False


def _without_security_option(launch: Launch, key: str) -> Launch:
    what = f"--security-opt {key}"
    if key in ("apparmor", "label"):
        return with_difference(launch, f"{what} is left out: it names a profile of the host")
    if key == "seccomp":
        part = Unreproducible(
            f"{what}=FILE",
            "the profile cannot be read, or names a real socket, so the default one is used",
            "correct its path, or measure a copy that has no listenerPath",
            (Promise.SECCOMP,),
        )
        return with_unreproducible(launch, part)
    part = Unreproducible(what, "this option is not known", "check it, or leave it out")
    return with_unreproducible(launch, part)


def is_direct(network: NamedNetwork) -> bool:
    """Whether the network's driver, such as macvlan, lets other machines reach the container."""
    return network.driver not in ("bridge", "overlay", "host", "none", "null")


def direct(network: NamedNetwork) -> Unreproducible:
    """Describes a direct network as an unreproducible part, which blocks `loopback-ports`."""
    return Unreproducible(
        f"the {network.driver} network {network.name}",
        "other machines can reach every port on it, published or not",
        "use a bridge network",
        (Promise.LOOPBACK_PORTS,),
    )
