"""What must change in a launch, apart from how any engine or file spells it."""

from dataclasses import dataclass
from enum import Enum, unique


@unique
class Change(Enum):
    """A kind of change to a launch. Its value says it in words, where no backend spells it."""

    MOUNT_WORKSPACE = "mount the project, writable, at {subject}"
    NAME_WORKSPACE = "mount the project, writable, and name its place in the policy"
    OPEN_WORKSPACE = "make the workspace's mount writable"
    OWN_WORKSPACE = "let uid {value} write to the workspace, or run as its owner"
    OWN_VOLUME = "make {subject} the user's in the image"
    MOUNT_READ_ONLY = "mount {subject} read-only"
    KEEP_APART = "keep the two sources apart, or mount {subject} read-only as well"
    CLOSE_MOUNT = "remove that mount, make it read-only"
    HIDE_NEIGHBOURS = "mount only the project's own folder, and not a folder above it"
    NARROW_MOUNT = "mount only the project's own folder; read-only keeps nothing secret"
    REMOVE_SOCKET = "remove that mount, or move the socket out of the mounted folder"
    PROTECT_EXECUTED = (
        "mount each read-only, and all of .git; hide a virtualenv or node_modules with a tmpfs"
    )
    SHOW_SENTINEL = "let the sandbox's user read that folder"
    READ_ONLY_ROOT = "make the root read-only, and keep scratch space in memory"
    READ_ONLY_PROGRAMS = "mount {subject}, which holds programs, read-only"
    ADD_SCRATCH = "give the launch scratch space at /tmp"
    KEEP_IN_MEMORY = "keep {subject} in memory"
    KEEP_VOLUME = (
        "if it keeps state, such as a login, keep the volume and accept {subject} in the policy, "
        'or set profile = "development" there; remove it only if nothing in it is needed'
    )
    BOUND_SCRATCH = "give {subject} a size, nosuid and nodev"
    ORDINARY_USER = "run it as an ordinary user"
    MAP_USER = "start it as an ordinary user, or map its uid to one"
    DROP_CAPABILITIES = "drop every capability"
    DROP_ADDED = "drop {subject}, and keep the rest"
    REFUSE_NEW_PRIVILEGES = "refuse new privileges"
    FILTER_CALLS = "load a seccomp filter"
    TIGHTEN_FILTER = "load a seccomp filter that refuses unshare, keyctl and bpf"
    MASK_SYSTEM_PATHS = "make /proc/sys and /sys read-only, and mask what an engine masks"
    KEEP_MODULE = "leave the security module on"
    CONFINE = "remove the setting that shares a namespace with the host, or that disables labels"
    LIMIT_PROCESSES = "limit its processes"
    LIMIT_MEMORY = "limit its memory"
    OWN_NAMESPACE = "give it a {subject} namespace"
    REMOVE_ACCESS = "remove {subject}"
    REMOVE_DEVICE = "remove the flag or setting that adds it"
    OWN_SESSION = "start it in a session of its own, or on a terminal of its own"
    START_ALIKE = "remove whatever starts this route as another user or in other namespaces"
    SHOW_OWN_COMMAND = "name a user, or give it a command that stays"
    CLOSE_NETWORK = "take its network away, and reach the model through a proxy of your own"
    REMOVE_GATEWAY = "take its network away, or make that network with no gateway"
    LEAVE_HOST_NETWORK = "give it a network of its own, and publish the port on 127.0.0.1"
    DENY_IPV6 = "deny IPv6, but on loopback"
    NAME_PORT = "name the port in whatever allows those hosts"
    PIN_NAMES = "write the allowed names to /etc/hosts in the set-up, and let no query out"
    HAND_OVER = "set the rules first, and then start the agent with no capability"
    PUBLISH_ON_LOOPBACK = "publish port {subject} on 127.0.0.1"
    SERVICE_ON_LOOPBACK = "publish the ports of {subject} on 127.0.0.1"
    SERVICE_OFF_HOST = "give {subject} a network of its own, and publish its ports on 127.0.0.1"
    UNBAKE_SECRET = "rotate it, and pass it at run time"
    UNBAKE_FILE = "rotate it, pass it at run time, and keep the file out of the build"
    KEEP_SECRET_OUTSIDE = "keep it outside: let a proxy add it to the model's requests"
    HIDE_FILE = "move it out of the mounted folder, or hide it"
    ADD_PROGRAMS = "give the sandbox {subject}"


@dataclass(frozen=True)
class Remedy:
    """One change, with what it is about. `Prepared.advise` spells it for the user's launch."""

    change: Change
    #: A path inside, a port or a name, and whatever else a spelling needs.
    subject: str = ""
    value: str = ""
    #: Another way out, to follow "or".
    otherwise: str = ""

    def worded(self, spelling: str | None = None) -> str:
        """Gives the whole advice, in a backend's spelling or else in the change's own words."""
        said = spelling or self.change.value.format(subject=self.subject, value=self.value)
        return f"{said}, or {self.otherwise}" if self.otherwise else said

    def __str__(self) -> str:
        return self.worded()


#: A plain sentence holds for every backend.
Advice = Remedy | str
