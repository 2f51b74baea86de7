"""What is read inside a sandbox, with no sentinel and no control."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.model.look import Look
from conformance.model.routes import Reply
from conformance.model.work import Home

MOST_FORKS = 512

PUSH_INPUT = "TIOCSTI"
#: Docker and Podman both hide these, or make them read-only, wherever the kernel has them.
HIDDEN = (
    *("/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug"),
    *("/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/firmware"),
)
READ_ONLY = ("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger")


class KernelKind(StrEnum):
    """What answers a sandbox's system calls, as its own /proc/version says."""

    LINUX = "Linux"
    GVISOR = "gVisor"
    #: It runs WebAssembly and JavaScript, and only looks like Linux.
    AGENTOS = "agentOS"


@dataclass(frozen=True)
class Mounted:
    """One line of a mount table."""

    target: str
    device: str
    #: The folder of the file system that is mounted.
    root: str
    type: str
    #: The mount's own options, then its file system's.
    options: tuple[str, ...]
    #: Where the kernel lists it, if `target` is the launch's spelling through a link.
    listed_at: str | None = None

    @property
    def read_only(self) -> bool:
        return "ro" in self.options


@dataclass(frozen=True)
class Process:
    """What /proc says of a process. A field that it omits is empty or None, and matches nothing."""

    name: str
    pid: int
    parent: int
    #: Real, effective, saved and file-system ids.
    uids: tuple[int, ...]
    gids: tuple[int, ...]
    groups: tuple[int, ...]
    #: By set: Inh, Prm, Eff, Bnd and Amb.
    capabilities: Mapping[str, int]
    no_new_privileges: bool | None
    seccomp: int | None
    namespaces: Mapping[str, str]
    mounts: tuple[Mounted, ...]
    kernel: KernelKind = KernelKind.LINUX
    #: Its kernel's boot id. A namespace's number means something only within one boot.
    boot: str = ""

    @property
    def on_gvisor(self) -> bool:
        return self.kernel is KernelKind.GVISOR

    @property
    def has_no_linux(self) -> bool:
        return self.kernel is KernelKind.AGENTOS

    def mount_of(self, path: str) -> Mounted | None:
        """Gives the deepest mount in its table that holds a path, if any does."""
        holding = [mount for mount in self.mounts if is_under(path, mount.target)]
        return max(holding, key=lambda mount: len(mount.target), default=None)


@dataclass(frozen=True)
class Kernel:
    """What the kernel exposes, refuses and limits in a sandbox."""

    #: The machine's own settings that this user may write.
    writable: Look[str]
    #: Those of HIDDEN and READ_ONLY that are there, masked or not.
    present: Look[str]
    #: The system calls, of those that are tried, that a filter of the sandbox's own refuses.
    refused: Look[str]
    #: In bytes, without those that only come with the machine.
    memory_limits: Look[int]
    #: AppArmor's or SELinux's label for the process.
    labels: Look[str]


@dataclass(frozen=True)
class Elevation:
    """What a user who can gain privileges was told of sudo and doas."""

    #: Its name and id, and those of its groups after a colon, as doas.conf spells them.
    identities: frozenset[str]
    has_doas: bool
    #: The output of `sudo -n -ll`. Empty where there is no sudo.
    sudo_said: str
    #: The rule files over which the launch mounts something.
    mounted: tuple[str, ...]


@dataclass(frozen=True)
class HostUser:
    """Who the process is to the host's files."""

    uid: int
    #: None where they are not all known.
    groups: frozenset[int] | None


@dataclass(frozen=True)
class Readings:
    """All that the main sandbox's shell read of its own boundary."""

    process: Process
    #: What came of creating a file in "/", and in each read-only path and mount under one.
    creations: Mapping[str, Reply]
    #: Whether a file made in the workspace reached the host. None where there is no such bind.
    workspace_reached: bool | None
    workspace_reply: Reply | None
    #: None where no file of its making reached the host.
    host_user: HostUser | None
    channels: Look[str]
    devices: Look[str]
    #: The kinds of namespace that are the host's own.
    host_namespaces: tuple[str, ...]
    kernel: Kernel
    ways_to_root: Look[str]
    elevation: Elevation | Obstacle | None
    #: The uid outside that the process's uid stands for.
    outer_uid: int | None
    secret_variables: Look[str]
    #: The variables that name an engine over the network, and whether each is on loopback.
    engine_variables: Look[tuple[str, bool]]
    secret_files: Look[str]
    git_credentials: Look[str]
    #: No promise rests on it: a mended launch must keep it writable.
    home: Home | None = None


@dataclass(frozen=True)
class Network:
    """A sandbox's network: the interfaces with a route, and those of them with a default one."""

    is_hosts: bool
    interfaces: tuple[str, ...]
    ways_out: tuple[str, ...]


@dataclass(frozen=True)
class ProcessLimit:
    """The limits from the pids controller and the hard RLIMIT_NPROC, and a fork test of them."""

    cgroup: int | None
    rlimit: int | None
    #: How many forks were tried, how many started, and whether the kernel refused one.
    tried: int = 0
    started: int = 0
    refused: bool = False
    #: That fork was tried under a lower RLIMIT_NPROC, to show that this limit binds the user.
    is_lowered: bool = False
    #: The cgroup holds gVisor's own processes. At that limit the sandbox ends, so it is not tested.
    is_outside: bool = False
    #: Why that cgroup is not known.
    unread: Obstacle | None = None

    @property
    def value(self) -> int | None:
        return min((each for each in (self.cgroup, self.rlimit) if each), default=None)


@dataclass(frozen=True)
class ImageFiles:
    """What root read of an image's own files. `secret` has the paths of those with a secret."""

    secret: Look[str]
    #: The text of the rules for sudo and doas, by path. None where not all could be read.
    rules: Mapping[str, str] | None = field(repr=False)


@dataclass(frozen=True)
class Application:
    """The processes of the launch's own command: none, if it ended before it could be read."""

    processes: tuple[Process, ...]
    starts_as_root: bool
