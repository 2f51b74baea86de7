"""Which cases apply to an engine."""

import functools
import os
import shutil
import subprocess

from conformance.backends.container.engine import Engine
from conformance.base.errors import Blocked
from conformance.launch.compose_program import find_compose
from conformance.model.engine import is_gvisor
from conformance.selftest.cases import Case, Trait

#: Runs a command as the same user, with mounts of its own that end when it does.
UNSHARE = ("unshare", "--map-current-user", "--keep-caps", "--mount")
#: bubblewrap's flags for a root that has only the host's programs.
TIGHT_ROOT = """
    --unshare-all --die-with-parent --cap-drop ALL --clearenv --setenv PATH /usr/bin
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
    --proc /proc --dev /dev --size 536870912 --tmpfs /tmp
"""

_WANTED = {
    Trait.DOCKER: "Docker",
    Trait.PODMAN: "Podman",
    Trait.ROOTLESS: "a rootless engine",
    Trait.ROOTFUL: "a rootful engine",
    Trait.PIDS_CONTROLLER: "an engine with a pids controller",
    Trait.NO_PIDS_CONTROLLER: "an engine with no pids controller",
    Trait.SHALLOW_READ_ONLY: "an engine whose :ro leaves submounts writable",
    Trait.SUBMOUNTS: "a user namespace to mount in",
    Trait.MEMORY_CONTROLLER: "an engine with a memory controller",
    Trait.NO_MEMORY_CONTROLLER: "an engine with no memory controller",
    Trait.HOST_KERNEL: "another runtime than gVisor",
    Trait.GIT: "git",
    Trait.COMPOSE: "Compose v2",
    Trait.BUBBLEWRAP: "a bubblewrap that works, and an ordinary user",
    Trait.SUDO: "mmdebstrap, to make an image with sudo",
    Trait.FIREWALL: "mmdebstrap, to make an image with iptables",
    Trait.ORDINARY_USER: "to be run by another user than root and uid 1000",
}


def lacking(case: Case, engine: Engine) -> str | None:
    """Names the first thing that the case needs and does not have here, or gives None."""
    return next((_WANTED[trait] for trait in case.needs if not _has(engine, trait)), None)


def _has(engine: Engine, trait: Trait) -> bool:
    match trait:
        case Trait.DOCKER | Trait.PODMAN:
            return engine.name == trait
        case Trait.ROOTLESS | Trait.ROOTFUL:
            return engine.rootless == (trait is Trait.ROOTLESS)
        case Trait.PIDS_CONTROLLER | Trait.NO_PIDS_CONTROLLER:
            return engine.limits_pids == (trait is Trait.PIDS_CONTROLLER)
        case Trait.SHALLOW_READ_ONLY:
            return not engine.read_only_is_recursive
        case Trait.SUBMOUNTS:
            return engine.has_own_mounts or _works(*UNSHARE, "true")
        case Trait.MEMORY_CONTROLLER | Trait.NO_MEMORY_CONTROLLER:
            return engine.limits_memory == (trait is Trait.MEMORY_CONTROLLER)
        case Trait.HOST_KERNEL:
            return not is_gvisor(engine.runtime)
        case Trait.GIT:
            return _works("git", "--version")
        case Trait.COMPOSE:
            return _has_compose()
        case Trait.BUBBLEWRAP:
            return os.geteuid() != 0 and _works(
                "bwrap", *TIGHT_ROOT.split(), "prlimit", "--version"
            )
        case Trait.SUDO | Trait.FIREWALL:
            return shutil.which("mmdebstrap") is not None
        case Trait.ORDINARY_USER:
            return os.geteuid() not in (0, 1000)


@functools.cache
def _has_compose() -> bool:
    try:
        return bool(find_compose())
    except Blocked:
        return False


@functools.cache
def _works(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False
