"""Networks that put a container on the machine's own LAN."""

from conformance.model.launch import Gap, NamedNetwork
from conformance.model.promises import Promise


def is_direct(network: NamedNetwork) -> bool:
    return network.driver not in ("bridge", "overlay", "host", "none", "null")


def direct(network: NamedNetwork) -> Gap:
    return Gap(
        f"the {network.driver} network {network.name}",
        "other machines can reach every port on it, published or not",
        "use a bridge network",
        (Promise.LOOPBACK_PORTS,),
    )
