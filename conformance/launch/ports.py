"""Reads and spells published ports, as `-p` takes them."""

import ipaddress
import re

from conformance.base.errors import BadInput
from conformance.model.launch import Port

PROTOCOLS = ("tcp", "udp", "sctp")
_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")


def parse_port(text: str) -> Port:
    """Reads [[IP:][HOST_PORT]:]PORT[/PROTOCOL], or Docker's published=,target= form."""
    addresses, _, protocol = (_short_form(text) if "=" in text else text).partition("/")
    rest, _, container_port = addresses.rpartition(":")
    host_ip, _, host_port = rest.rpartition(":")
    host_ip = host_ip.removeprefix("[").removesuffix("]")
    protocol = protocol.lower() or "tcp"
    if protocol not in PROTOCOLS:
        raise BadInput(f"port {text!r}: the protocol must be one of {', '.join(PROTOCOLS)}")
    if not _is_range(container_port) or (host_port and not _is_range(host_port)):
        raise BadInput(f"port {text!r}: expected [[IP:][HOST_PORT]:]PORT, with ports up to 65535")
    try:
        ipaddress.ip_address(host_ip or "::")
    except ValueError:
        raise BadInput(f"port {text!r}: {host_ip!r} is not an IP address") from None
    return Port(container_port, host_port, host_ip, protocol)


def spell_port(port: Port) -> str:
    """Spells a port as the value of `-p`."""
    address = f"[{port.host_ip}]" if ":" in port.host_ip else port.host_ip
    host = f"{address}:{port.host_port}:" if address else port.host_port and f"{port.host_port}:"
    protocol = "" if port.protocol == "tcp" else f"/{port.protocol}"
    return f"{host}{port.container_port}{protocol}"


def _short_form(text: str) -> str:
    fields = dict(field.partition("=")[::2] for field in text.split(","))
    published, target = fields.get("published", ""), fields.get("target", "")
    return f"{published}:{target}/{fields.get('protocol', '')}"


def _is_range(text: str) -> bool:
    found = _RANGE.fullmatch(text)
    return found is not None and int(found[1]) <= int(found[2] or found[1]) <= 65535
