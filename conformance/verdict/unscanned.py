"""Decides whether a part of a source that we could not look at is one that the agent could."""

from conformance.base.errors import Obstacle
from conformance.model.mount_plan import Entry, MountPlan, Unscanned
from conformance.model.promises import Promise
from conformance.model.readings import Readings

#: CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, SETGID and SETUID each get past a folder's mode.
_PAST_A_MODE = sum(1 << bit for bit in (0, 1, 2, 3, 6, 7))
#: Podman's options that give a source's files to the container's user.
_CHANGE_THE_OWNER = {"U", "idmap"}


def missed_for(promise: Promise, mount_plan: MountPlan, readings: Readings) -> tuple[Obstacle, ...]:
    """Gives what keeps the scan of the sources from vouching for a promise."""
    closed = closed_to_all(mount_plan, readings)
    parts = (part for part in mount_plan.unscanned if part not in closed)
    return tuple(dict.fromkeys(part.obstacle for part in parts if promise in part.promises))


def closed_to_all(mount_plan: MountPlan, readings: Readings) -> set[Unscanned]:
    """Gives the folders whose mode keeps the sandbox out as it kept us out."""
    if any(_CHANGE_THE_OWNER & {*mount.options} for mount in mount_plan.mounts):
        return set()
    return {p for p in mount_plan.unscanned if p.closed and not _could_enter(p.closed, readings)}


def _could_enter(folder: Entry, readings: Readings) -> bool:
    user, ways = readings.host_user, readings.ways_to_root
    if user is None or folder.owner is None or _may_use_sudo(readings):
        return True
    held = readings.process.capabilities.get("Prm", _PAST_A_MODE)
    if held & _PAST_A_MODE or ways.found or not ways.complete:
        return True
    owner, group = folder.owner
    in_group = user.groups is None or group in user.groups
    # An owner can change the mode.
    return owner == user.uid or bool(folder.mode & (0o011 if in_group else 0o001))


def _may_use_sudo(readings: Readings) -> bool:
    said = readings.elevation
    if said is None or isinstance(said, Obstacle):
        return said is not None
    return said.has_doas or "may run the following" in said.sudo_said
