"""Gives a mended launch room to work: a HOME, scratch space that runs programs, and its volumes."""

from collections.abc import Collection
from dataclasses import replace

from conformance.backends.container.mending.state import Mending
from conformance.base.paths import is_under
from conformance.base.quoting import joined
from conformance.launch.environment import merged
from conformance.launch.reference import SCRATCH_OPTIONS
from conformance.model.launch import Flag, Form, Launch, Mount, MountKind, Variable
from conformance.model.mounts import mount_at
from conformance.model.work import Home, Work

#: For a user whom the image gives no home.
_NEW_HOME = "/home/agent"
_SYSTEM_FOLDERS = ("/", "/bin", "/dev", "/etc", "/sbin", "/usr", "/usr/sbin", "/var", "/home")


def scratch(target: str) -> Mount:
    """Gives a bounded tmpfs from which programs run. Docker's runs none unless it is told to."""
    # Without a mode, a tmpfs gets that of the image's folder under it, and root as its owner.
    mode = ("mode=1777",) * (target != "/tmp")
    return Mount(MountKind.TMPFS, target, options=("exec", *SCRATCH_OPTIONS, *mode))


def own_scratch(mending: Mending, target: str, ids: tuple[int, int]) -> None:
    """Makes a tmpfs the agent's own. Older runc gives it the mode of the image's folder."""
    if (mount := mending.at(target)) and "mode=1777" in mount.options:
        by_id = (f"uid={ids[0]}", f"gid={ids[1]}")
        owner = ("U",) if mending.engine.flavour.podman_flags else by_id
        kept = (option for option in mount.options if option != "mode=1777")
        mending.put(target, replace(mount, options=(*kept, *owner)))


def give_scratch(mending: Mending) -> None:
    """Gives a read-only root a /tmp, and lets programs run from it unless it says `noexec`."""
    mount = mending.at("/tmp")
    if mount is None and mending.launch.read_only:
        mending.put("/tmp", scratch("/tmp"))
    elif mount and mount.kind is MountKind.TMPFS and not {"exec", "noexec"} & {*mount.options}:
        mending.put("/tmp", replace(mount, options=(*mount.options, "exec")))


def keep_home(mending: Mending, home: Home) -> None:
    """Makes HOME writable for the same user, with what the image has there if that is theirs."""
    mount = mount_at(mending.launch.mounts, home.path)
    if mount and (mount.target == home.path or not mount.read_only):
        return
    lasts = not _is_removed_after(mending.launch)
    if home.path in _SYSTEM_FOLDERS or not home.path.startswith("/"):
        _move_home(mending, _NEW_HOME)
    elif mending.may_use_disk and home.is_own and (home.is_filled or lasts):
        # It starts with the image's files, and lasts as long as the container, as they did.
        mending.put(home.path, Mount(MountKind.VOLUME, home.path))
    elif not home.is_filled:
        _home_in_memory(mending, home.path)


def hand_over_home(mending: Mending, home: Home, ids: tuple[int, int]) -> None:
    """Gives a new user the old HOME, if the launch mounts something there, and else another."""
    if home.is_filled and home.path != "/" and not mending.at(home.path):
        mending.note(f"what the image keeps in {home.path} is out of the new user's reach")
    if home.path != "/" and any(is_under(m.target, home.path) for m in mending.launch.mounts):
        _move_home(mending, home.path)
        own_scratch(mending, home.path, ids)
    elif any(variable.name == "HOME" for variable in mending.launch.environment):
        _home_in_memory(mending, home.path)
        own_scratch(mending, home.path, ids)
    else:
        _move_home(mending, _NEW_HOME)


def _move_home(mending: Mending, path: str) -> None:
    mending.set(environment=merged([*mending.launch.environment, Variable("HOME", path)]))
    _home_in_memory(mending, path)


def _home_in_memory(mending: Mending, path: str) -> None:
    if mending.at(path) is None:
        mending.put(path, scratch(path))
        if not _is_removed_after(mending.launch):
            mending.note(
                f"HOME ({path}) is in memory: what no volume holds there is lost when the "
                "container stops. To keep it, give the image a user with a home of its own"
            )


def _is_removed_after(launch: Launch) -> bool:
    return Flag("--rm") in launch.left_out or launch.form in (Form.REFERENCE, Form.QUADLET)


def hand_over_volumes(mending: Mending, owner: str) -> None:
    """Says how the volumes that root has filled become the new user's."""
    launch = mending.launch
    for mount in launch.mounts:
        if mount.kind is MountKind.VOLUME and mount.source and not mount.read_only:
            words = [mending.engine.name, "run", "--rm", "--user=0", "--entrypoint=chown"]
            words += ["-v", f"{mount.source}:/volume", launch.image, "-Rh", owner, "/volume"]
            mending.note(
                f"hand the volume at {mount.target} to the new user, once: {joined(words)}"
            )


def open_volumes(
    mending: Mending, work: Work, needed: Collection[str], ours: Collection[str]
) -> None:
    """Makes the volumes at `needed` writable when they are new. `ours` may become scratch space."""
    launch = mending.launch
    free = [each for each in work.open_folders if not mount_at(launch.mounts, each)]
    # Where the root is writable, programs use /var/tmp.
    free = [each for each in free if launch.read_only or each != "/var/tmp"]
    for mount in launch.mounts:
        is_closed = mount.target in needed and mount.target not in work.writable
        if not is_closed or mount.kind is not MountKind.VOLUME:
            continue
        is_tried = sum(each.source == mount.source for each in launch.mounts) > 1
        if mount.source and free and not is_tried:
            folder = free.pop(0)
            mending.put(folder, Mount(MountKind.VOLUME, folder, mount.source))
            mending.note(
                f"the volume at {mount.target} is also mounted at {folder}, so that a new one "
                "takes that folder's open mode and is not root's alone. If the image gives "
                f"{mount.target} to the agent's user, that second mount can go"
            )
        elif mount.target in ours:
            mending.put(mount.target, scratch(mount.target))
            mending.note(
                f"{mount.target} is in memory, as a new volume there would be root's. To keep "
                "it, give that folder to the agent's user in the image, and mount a volume"
            )
