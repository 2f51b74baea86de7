"""Spells each remedy for a wrapper: in bubblewrap's flags if its line calls that, else in words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from conformance.backends.container.mending.settings import PROCESS_LIMIT
from conformance.base.remedy import Advice, Change

_PRLIMIT = f"`prlimit --nproc={PROCESS_LIMIT}`"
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
FOR_BUBBLEWRAP: Mapping[Change, str] = {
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
    Change.REFUSE_NEW_PRIVILEGES: "refuse them, as bubblewrap and `setpriv --no-new-privs` do",
    Change.FILTER_CALLS: _FILTER,
    Change.TIGHTEN_FILTER: _FILTER,
    Change.MASK_SYSTEM_PATHS: "start the wrapper as an ordinary user, and leave /sys out or "
    "bind it read-only, as in: --proc /proc --ro-bind /proc/sys /proc/sys",
    Change.CONFINE: "start the wrapper in a confined domain",
    Change.LIMIT_PROCESSES: f"end the wrapper with {_PRLIMIT}, and start it as an "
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

_SHOW_THE_PROJECT = "let it write to its working folder, or to the folder given as {workspace}"
_SHOW_LESS = "let it see only the project and the system's programs"
_IN_MEMORY = "make all but the project read-only, and keep scratch space in memory"
_NO_SECRET = "hide that file or variable from it, and start the wrapper itself with no secret"

#: Only where the change's own words would speak of an image, an engine or a flag.
FOR_ANY_OTHER: Mapping[Change, str] = {
    Change.MOUNT_WORKSPACE: _SHOW_THE_PROJECT,
    Change.NAME_WORKSPACE: _SHOW_THE_PROJECT,
    Change.OWN_WORKSPACE: _SHOW_THE_PROJECT,
    Change.HIDE_NEIGHBOURS: f"{_SHOW_LESS}, and no folder above the project",
    Change.NARROW_MOUNT: f"{_SHOW_LESS}; read-only does not keep a key secret",
    Change.REMOVE_SOCKET: "hide the socket from it, or the folder that holds the socket",
    Change.PROTECT_EXECUTED: "hide the home folder from it, and make each of these read-only, "
    "and all of .git",
    Change.READ_ONLY_ROOT: _IN_MEMORY,
    Change.MASK_SYSTEM_PATHS: "start the wrapper as an ordinary user, and make /proc/sys and /sys "
    "read-only",
    Change.DROP_CAPABILITIES: "drop every capability, from the bounding set too",
    Change.CONFINE: FOR_BUBBLEWRAP[Change.CONFINE],
    Change.LIMIT_PROCESSES: f"let it run its command under {_PRLIMIT}, and start it as "
    "an ordinary user: that limit does not hold root",
    Change.LIMIT_MEMORY: "let it run its command under `prlimit --as=BYTES`, or accept this in "
    "the policy",
    Change.OWN_NAMESPACE: "give it mount, PID, IPC and network namespaces of its own",
    Change.REMOVE_DEVICE: "give it a /dev of its own, with none of the host's devices",
    Change.START_ALIKE: FOR_BUBBLEWRAP[Change.START_ALIKE],
    Change.KEEP_SECRET_OUTSIDE: _NO_SECRET,
    Change.HIDE_FILE: _NO_SECRET,
}
_BWRAP = re.compile(r"(^|[\s/])bwrap(\s|$)")


@dataclass(frozen=True)
class Adviser:
    """Spells advice for one wrapper."""

    #: The user's own line calls bubblewrap. A program that calls it inside has other settings.
    takes_flags: bool

    @classmethod
    def of(cls, words: Sequence[str]) -> "Adviser":
        """Gives the adviser for a wrapper's line."""
        return cls(any(map(_BWRAP.search, words)))

    def advise(self, advice: Advice) -> str:
        """Spells the advice as a sentence for the wrapper's owner."""
        spellings = FOR_BUBBLEWRAP if self.takes_flags else FOR_ANY_OTHER
        return advice if isinstance(advice, str) else advice.worded(spellings.get(advice.change))

    def show_fixtures(self) -> str:
        """Says how to bring our read-only sentinels into view."""
        if self.takes_flags:
            return "bind them, as in: --ro-bind {fixtures} /fixtures"
        return (
            "let it read, and not write, the folder given as {fixtures} or a folder of the project"
        )
