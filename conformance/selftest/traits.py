"""Which cases apply to an engine."""

import subprocess

from conformance.sandbox.engine import Engine
from conformance.sandbox.host_mounts import read_only_is_recursive
from conformance.selftest.cases import Case, Trait

#: Runs a command as the same user, with mounts of its own that end when it does.
UNSHARE = ("unshare", "--map-current-user", "--keep-caps", "--mount")

_WANTED = {
    Trait.DOCKER: "Docker",
    Trait.PODMAN: "Podman",
    Trait.ROOTLESS: "a rootless engine",
    Trait.ROOTFUL: "a rootful engine",
    Trait.PIDS_CONTROLLER: "an engine with a pids controller",
    Trait.NO_PIDS_CONTROLLER: "an engine with no pids controller",
    Trait.SHALLOW_READ_ONLY: "an engine whose :ro leaves submounts writable",
    Trait.SUBMOUNTS: "a user namespace to mount in",
}


def lacking(case: Case, engine: Engine) -> str | None:
    """What the case needs and does not have here, in words."""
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
            return not read_only_is_recursive(engine)
        case Trait.SUBMOUNTS:
            return (engine.name == "podman" and engine.rootless) or _can_unshare()


def _can_unshare() -> bool:
    try:
        return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0
    except OSError:
        return False
