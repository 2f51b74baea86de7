"""Networks that put a container on the machine's own LAN."""

from conformance.model.launch import NamedNetwork, Unreproducible
from conformance.model.promises import Promise


def is_direct(network: NamedNetwork) -> bool:
    return network.driver not in ("bridge", "overlay", "host", "none", "null")


def direct(network: NamedNetwork) -> Unreproducible:
    return Unreproducible(
        f"the {network.driver} network {network.name}",
        "other machines can reach every port on it, published or not",
        "use a bridge network",
        (Promise.LOOPBACK_PORTS,),
    )
