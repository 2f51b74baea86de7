"""Spells each remedy for a wrapper. The examples are bubblewrap's flags."""

from collections.abc import Mapping

from conformance.base.remedy import Advice, Change

_SCRATCH = "--size 536870912 --tmpfs /tmp"
_ONLY_THE_PROJECT = (
    "bind only the project and the system's programs, as in: "
    "--bind {workspace} /workspace --ro-bind /usr /usr"
)
_WORKSPACE = "bind the project writable, as in: --bind {workspace} /workspace"
_READ_ONLY = "bind it read-only, and nowhere writable, as in: --ro-bind {fixtures} /fixtures"
_ROOT = (
    "bind the system with --ro-bind, end the mounts with --remount-ro /, "
    f"and keep scratch space in memory, as in: {_SCRATCH}"
)
_USER = (
    "start the wrapper as an ordinary user, and without --uid 0; "
    "started by root, --uid 1000 only renames root"
)
_FILTER = (
    "load a filter that refuses unshare, keyctl and bpf, as in: --seccomp FD, "
    "or accept this in the policy"
)
_NAMESPACES = (
    "give it namespaces and devices of its own, as in: "
    "--unshare-all --proc /proc --dev /dev, with no --share-net or --dev-bind"
)
_SECRETS = (
    "leave the home folder out, and start the wrapper itself with no secret, "
    "as in: env -i bwrap (its first process keeps what --clearenv clears)"
)

#: A change that is not here is given in its own words.
SPELLINGS: Mapping[Change, str] = {
    Change.MOUNT_WORKSPACE: _WORKSPACE,
    Change.NAME_WORKSPACE: _WORKSPACE,
    Change.OWN_WORKSPACE: _WORKSPACE,
    Change.MOUNT_READ_ONLY: _READ_ONLY,
    Change.KEEP_APART: _READ_ONLY,
    Change.CLOSE_MOUNT: _ONLY_THE_PROJECT,
    Change.HIDE_NEIGHBOURS: _ONLY_THE_PROJECT,
    Change.NARROW_MOUNT: f"{_ONLY_THE_PROJECT}; read-only does not keep a key secret",
    Change.REMOVE_SOCKET: "bind neither the socket nor a folder above it, or hide that folder, "
    "as in: --tmpfs FOLDER",
    Change.PROTECT_EXECUTED: "leave the home folder out, and bind all of .git read-only, "
    "as in: --ro-bind {workspace}/.git /workspace/.git",
    Change.READ_ONLY_ROOT: _ROOT,
    Change.READ_ONLY_PROGRAMS: _ROOT,
    Change.KEEP_IN_MEMORY: _ROOT,
    Change.ADD_SCRATCH: f"give the launch scratch space: {_SCRATCH}",
    Change.BOUND_SCRATCH: f"give each tmpfs a size, as in: {_SCRATCH}",
    Change.ORDINARY_USER: _USER,
    Change.MAP_USER: _USER,
    Change.DROP_CAPABILITIES: "drop them all, as in: --cap-drop ALL, with no --cap-add",
    Change.REFUSE_NEW_PRIVILEGES: "set NoNewPrivs, as bubblewrap and `setpriv --no-new-privs` do",
    Change.FILTER_CALLS: _FILTER,
    Change.TIGHTEN_FILTER: _FILTER,
    Change.MASK_SYSTEM_PATHS: "start the wrapper as an ordinary user, and leave /sys out or "
    "bind it read-only, as in: --proc /proc --ro-bind /proc/sys /proc/sys",
    Change.CONFINE: "start the wrapper in a confined domain",
    Change.LIMIT_PROCESSES: "end the wrapper with `prlimit --nproc=256`, and start it as an "
    "ordinary user: that limit does not hold root",
    Change.LIMIT_MEMORY: "end the wrapper with `prlimit --as=BYTES`, or accept this in the policy",
    Change.OWN_NAMESPACE: _NAMESPACES,
    Change.REMOVE_DEVICE: _NAMESPACES,
    Change.OWN_SESSION: "give it a session of its own, as in: --new-session, or load a "
    "filter that refuses TIOCSTI",
    Change.START_ALIKE: "let the wrapper start every command alike, on a terminal or not",
    Change.CLOSE_NETWORK: "give it a network of its own, as in: --unshare-net, and reach the "
    "model through a proxy of your own",
    Change.KEEP_SECRET_OUTSIDE: _SECRETS,
    Change.HIDE_FILE: _SECRETS,
}


def advise(advice: Advice) -> str:
    """Spells the advice as a sentence for a wrapper's owner."""
    return advice if isinstance(advice, str) else advice.worded(SPELLINGS.get(advice.change))
