"""What an engine is, does and lacks. Code asks these facts, and never compares an engine's name."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Flavour:
    """How one kind of engine behaves on every machine."""

    #: It takes Podman's own flags and options, such as keep-id, and Compose's x-podman keys.
    podman_flags: bool = False
    #: Its command line does the work itself, with no daemon.
    daemonless: bool = False
    #: It copies what lies beneath a tmpfs into it, so that a tmpfs hides nothing.
    copies_into_tmpfs: bool = False
    #: `inspect` can leave out a bind that the engine's own settings add.
    hides_mounts: bool = False
    #: It sets a process limit of its own, where it can.
    limits_pids_unasked: bool = False
    #: An internal network has a gateway only for the engine's DNS.
    gateway_only_for_dns: bool = False
    #: The release that brought `bind-recursive`, and made read-only reach submounts.
    recursive_binds_since: int | None = None
    #: The release from which its resolver always asks the host's servers from the host's side.
    host_side_dns_since: int | None = None
    #: The release that brought `seccomp=builtin`.
    builtin_seccomp_since: int | None = None


FLAVOURS = {
    "docker": Flavour(recursive_binds_since=25, host_side_dns_since=28, builtin_seccomp_since=23),
    "podman": Flavour(
        podman_flags=True,
        daemonless=True,
        copies_into_tmpfs=True,
        hides_mounts=True,
        limits_pids_unasked=True,
        gateway_only_for_dns=True,
    ),
}
ENGINES = tuple(FLAVOURS)
#: These draw the same boundary, so people need not be told which it was.
USUAL_RUNTIMES = ("", "runc", "crun", "io.containerd.runc.v2")


@dataclass(frozen=True)
class EngineFacts:
    """What is known of whatever starts a sandbox. With only a name, it has not been asked."""

    #: What it is, whatever its program is called.
    name: str
    version: str = ""
    kernel: str = ""
    rootless: bool = False
    #: Whether it has a pids controller. Without one, a process limit is accepted and ignored.
    limits_pids: bool = True
    limits_memory: bool = True
    #: The file of its default seccomp profile. Empty where that is built in.
    seccomp_profile: str = ""
    #: The program's name, where that is another engine's.
    called: str = ""
    #: The runtime that a launch gets unless it names one, such as runc or runsc.
    runtime: str = ""
    #: Its containers can use only the files that are labelled for them.
    selinux: bool = False
    #: False where it runs in a virtual machine. A socket cannot be mounted through a shared folder.
    shares_our_kernel: bool = True

    @property
    def flavour(self) -> Flavour:
        return FLAVOURS.get(self.name, Flavour())

    @property
    def keeps_id(self) -> bool:
        """Whether it can map whoever runs it to a user inside."""
        return self.rootless and self.flavour.podman_flags

    @property
    def shifts_ids(self) -> bool:
        """Whether only root inside can be whoever runs it, as in rootless Docker."""
        return self.rootless and not self.flavour.podman_flags

    @property
    def has_builtin_seccomp(self) -> bool:
        """Whether a launch can ask for the usual filter, whatever the daemon's default."""
        since = self.flavour.builtin_seccomp_since
        return since is not None and _numbers(self.version) >= [since]

    @property
    def has_own_mounts(self) -> bool:
        """Whether it takes a bind's source from a mount namespace that `unshare` enters."""
        return self.rootless and self.flavour.daemonless

    @property
    def has_bind_recursive(self) -> bool:
        """Whether it takes that option, in place of `bind-nonrecursive`."""
        since = self.flavour.recursive_binds_since
        return since is not None and _numbers(self.version) >= [since]

    @property
    def resolves_from_the_host(self) -> bool:
        """Whether its resolver forwards past the rules of a container that names no server."""
        since = self.flavour.host_side_dns_since
        return since is not None and _numbers(self.version) >= [since]

    @property
    def read_only_is_recursive(self) -> bool:
        """Whether a read-only bind makes its source's submounts read-only too."""
        return self.has_bind_recursive and _numbers(self.kernel) >= [5, 12]


def is_gvisor(runtime: str) -> bool:
    """Says whether a runtime is named like gVisor's. What it is, only a sandbox can show."""
    return bool(re.search("runsc|gvisor", runtime.rpartition("/")[2]))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


@dataclass(frozen=True)
class Finding:
    """A problem with a backend on this machine, its fix, and whether it rules the backend out."""

    text: str
    fix: str
    blocks: bool = True


@dataclass(frozen=True)
class Diagnosis:
    """What a backend is on this machine, in a line, and the problems that were found with it."""

    summary: str
    findings: tuple[Finding, ...] = ()

    @property
    def usable(self) -> bool:
        return not any(finding.blocks for finding in self.findings)
