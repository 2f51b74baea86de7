"""Reads a sandbox's interfaces and routes. No packet is sent."""

from conformance.base.errors import Blocked
from conformance.model.readings import Network
from conformance.sandbox.proc import read_process, shared_with_host
from conformance.sandbox.shell import Shell

_REJECT = 0x200


def read_network(shell: Shell) -> Network:
    four = shell.run("cat /proc/net/route")
    if four.status != 0:
        raise Blocked("/proc/net/route cannot be read inside", "mount /proc, and add `cat`")
    six = shell.run("cat /proc/net/ipv6_route 2>/dev/null").text
    routes = [(r[0], r[2], r[3], r[7]) for r in map(str.split, four.text.split("\n")[1:]) if r[7:]]
    routes += [(r[9], r[4], r[8], r[1]) for r in map(str.split, six.split("\n")) if r[9:]]
    live = [
        (interface, int(gateway, 16) != 0 or int(mask, 16) == 0)
        for interface, gateway, flags, mask in routes
        if interface != "lo" and not int(flags, 16) & _REJECT
    ]
    process = read_process(shell)
    return Network(
        is_hosts=process is not None and "net" in shared_with_host(process.namespaces),
        interfaces=tuple(sorted({interface for interface, _ in live})),
        ways_out=tuple(sorted({interface for interface, leads_on in live if leads_on})),
    )
