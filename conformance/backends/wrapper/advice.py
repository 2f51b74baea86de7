"""Puts checks in a wrapper's terms. It goes by promise, since those names are a fixed contract."""

import re
from collections.abc import Mapping
from dataclasses import replace

from conformance.model.promises import Promise, Status
from conformance.model.results import Check

_SCRATCH = "--size 536870912 --tmpfs /tmp"
_ONLY_THE_PROJECT = (
    "bind only the project and the system's programs, as in: "
    "--bind {workspace} /workspace --ro-bind /usr /usr"
)
_NO_SERVICE = "measure the service from its run line or its compose file"

#: The examples are bubblewrap's flags.
FIXES: Mapping[Promise, str] = {
    Promise.NO_HOST_SOCKETS: "bind neither the socket nor a folder above it, or hide that "
    "folder, as in: --tmpfs FOLDER",
    Promise.PRIVATE_NAMESPACES: "give it namespaces and devices of its own, as in: "
    "--unshare-all --proc /proc --dev /dev, with no --share-net or --dev-bind",
    Promise.MASKED_SYSTEM_PATHS: "start the wrapper as an ordinary user, and leave /sys out or "
    "bind it read-only, as in: --proc /proc --ro-bind /proc/sys /proc/sys",
    Promise.PRIVATE_TERMINAL: "give it a session of its own, as in: --new-session, or load a "
    "filter that refuses TIOCSTI",
    Promise.SECURITY_MODULE: "start the wrapper in a confined domain",
    Promise.MEMORY_LIMIT: "end the wrapper with `prlimit --as=BYTES`, or accept this in the policy",
    Promise.NARROW_MOUNTS: f"{_ONLY_THE_PROJECT}; read-only does not keep a key secret",
    Promise.HOST_PATHS_ABSENT: _ONLY_THE_PROJECT,
    Promise.READ_ONLY_MOUNTS: "bind it read-only, and nowhere writable, as in: "
    "--ro-bind {fixtures} /fixtures",
    Promise.SERVICE_FILES: _NO_SERVICE,
    Promise.SERVICE_HOST: _NO_SERVICE,
    Promise.SERVICE_ORIGIN: _NO_SERVICE,
    Promise.LOOPBACK_PORTS: "give it a network of its own, as in: --unshare-net",
    Promise.NO_HOST_EXECUTED_FILES: "leave the home folder out, and bind all of .git read-only, "
    "as in: --ro-bind {workspace}/.git /workspace/.git",
    Promise.NO_BAKED_SECRETS: "take the secret out of the wrapper's root",
    Promise.NO_VISIBLE_SECRETS: "leave the home folder out, and start the wrapper itself with no "
    "secret, as in: env -i bwrap (its first process keeps what --clearenv clears)",
    Promise.NO_NETWORK: "give it a network of its own, as in: --unshare-net, and reach the model "
    "through a proxy of your own",
    Promise.WORKSPACE_WRITABLE: "bind the project writable, as in: --bind {workspace} /workspace",
    Promise.NON_ROOT: "start the wrapper as an ordinary user, and without --uid 0; "
    "started by root, --uid 1000 only renames root",
    Promise.READ_ONLY_ROOT: "bind the system with --ro-bind, end the mounts with --remount-ro /, "
    f"and keep scratch space in memory, as in: {_SCRATCH}",
    Promise.NO_CAPABILITIES: "drop them all, as in: --cap-drop ALL, with no --cap-add",
    Promise.NO_NEW_PRIVILEGES: "set it, as bubblewrap and `setpriv --no-new-privs` do",
    Promise.SECCOMP: "load a filter that refuses unshare, keyctl and bpf, as in: --seccomp FD, "
    "or accept this in the policy",
    Promise.PROCESS_LIMIT: "end the wrapper with `prlimit --nproc=256`, and start it as an "
    "ordinary user: that limit does not hold root",
    Promise.SCRATCH_LIMITS: f"give each tmpfs a size, as in: {_SCRATCH}",
    Promise.DESCENDANTS_INHERIT: "let the wrapper start every command alike, on a terminal or not",
}


#: Advice for an obstacle holds for a wrapper too, unless it gives an engine's flags.
_ENGINE_ADVICE = (
    (re.compile(r"--tmpfs (\S+?):[\w,=]+"), r"--size 536870912 --tmpfs \1"),
    (re.compile(r"^mount the project at /workspace.*"), FIXES[Promise.WORKSPACE_WRITABLE]),
    (re.compile(r",? and let the engine see TMPDIR"), ""),
    (re.compile(r"\b(image|container)\b"), "sandbox"),
)


def reword(check: Check) -> Check:
    if check.status is Status.FAILED:
        return replace(check, fix=FIXES[check.promise])
    if check.status is Status.BLOCKED:
        return replace(check, fix=advice(check.fix))
    return check


def advice(fix: str) -> str:
    for pattern, ours in _ENGINE_ADVICE:
        fix = pattern.sub(ours, fix)
    return fix
