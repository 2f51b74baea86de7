"""Proves that a wrapper's shell has no way to a network but through the plug's namespace."""

import fcntl
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.internet.namespace import Namespace
from conformance.internet.plug import PROGRAM, Plug
from conformance.model.readings import Process

START_IT_INSIDE = (
    "let the wrapper start its proxy and its command itself, or take [network] out of the policy"
)
#: A TUN or TAP ends in the program that holds it, such as pasta. Kernels put the rest everywhere.
_ENDING_HERE = {
    *("loopback", "tun"),
    *("sit", "ipip", "ip6tnl", "gre", "gretap", "erspan", "ip6gre", "vti", "vti6"),
}
_GET_OWNER = 0xB701


def prove_inside(shell: Process, namespace: Namespace, nsenter: str, perl: str) -> None:
    """Raises Blocked unless the shell's network is the plug's, or was made beneath it.

    Nothing is sent for this.
    """
    links = {kind: f"{kind}:[{shell.namespaces.get(kind)}]" for kind in ("net", "mnt")}
    # The shell's word is not enough: its numbers could be those of another kernel.
    seen = next((each for each in Path("/proc").glob("[0-9]*") if _is_in(each, links)), None)
    user = Path(f"/proc/{namespace.plug.process.pid}/ns/user")
    if seen is None or not all(_is_beneath(seen / "ns" / kind, user) for kind in links):
        raise _outside()
    if links["net"] == namespace.identity:
        return
    enter = (nsenter, "--preserve-credentials", f"--user={user}", f"--net={seen}/ns/net")
    plug = Plug((*enter, perl, "-e", PROGRAM), lambda card, frame: None)
    try:
        identity, interfaces = plug.read("/proc/self/ns/net"), plug.links()
    finally:
        plug.close()
        plug.wait()
    if identity != links["net"]:
        raise _outside()
    for link in interfaces:
        if link.leaves or link.kind not in _ENDING_HERE:
            raise Blocked(
                f"the sandbox's network may have an uplink, {link.name} ({link.kind or 'real'})",
                "let it reach the network through a proxy, pasta or slirp4netns",
            )


def _outside() -> Blocked:
    reason = "the wrapper's command runs outside the namespaces that the wrapper was started in"
    return Blocked(reason, START_IT_INSIDE)


def _is_in(process: Path, links: Mapping[str, str]) -> bool:
    try:
        return all(os.readlink(process / "ns" / kind) == link for kind, link in links.items())
    except OSError:
        return False


def _is_beneath(namespace: Path, user: Path) -> bool:
    """Whether a user namespace owns a namespace, or owns one of its owners."""
    with ExitStack() as stack, suppress(OSError):
        wanted, held = user.stat(), os.open(namespace, os.O_RDONLY)
        # The kernel refuses to go above our own.
        while True:
            stack.callback(os.close, held)
            if os.path.samestat(os.fstat(held), wanted):
                return True
            held = fcntl.ioctl(held, _GET_OWNER)
    return False
