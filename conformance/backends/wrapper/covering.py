"""Readies a new mount and network namespace, and becomes its plug: covering.py ORDERS COMMAND...

ORDERS is a JSON file. It is run by its path, with nothing of the package, since `mount` refuses
anyone but root.
"""

import ctypes
import errno
import json
import os
import sys
from contextlib import suppress

_BIND = 4096


def cover(target: str, source: str) -> None:
    """Binds one file over another, unless that one has gone."""
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.mount(os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(_BIND), None)
    if failed and os.path.exists(target):
        sys.exit(f"{target} cannot be covered: {os.strerror(ctypes.get_errno() or errno.EIO)}")


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        orders = json.load(file)
    if os.readlink("/proc/self/ns/mnt") == orders["hosts_mounts"]:
        sys.exit("unshare made no mount namespace")
    for each in orders["covers"].items():
        cover(*each)
    if orders["may_ping"]:
        with suppress(OSError), open("/proc/sys/net/ipv4/ping_group_range", "w") as groups:
            groups.write(f"{os.getgid()} {os.getgid()}")
    os.chdir(orders["folder"])
    os.execve(sys.argv[2], sys.argv[2:], {})
