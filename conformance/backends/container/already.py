"""Advice for a launch that already has the usual flag, or lacks the one that is usually removed."""

import os

from conformance.backends.container.dialects import Dialect
from conformance.backends.container.mending.settings import PROCESS_LIMIT
from conformance.backends.container.shifted_ids import granting
from conformance.base.remedy import Change, Remedy
from conformance.model.engine import EngineFacts
from conformance.model.launch import BUILTIN_FILTER, Flag, Launch, MountKind, lifts_masks
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import mount_at

_ITS_SETTINGS = "the engine's own settings (Docker's daemon.json, or containers.conf)"
_ALLOWED = "no-new-privileges=false"
_REPLACE_IT = "mount the project there, writable, in place of the mount that is there"


def beyond_its_flags(
    remedy: Remedy, engine: EngineFacts, plan: MountPlan, form: Dialect
) -> str | None:
    """Gives None where the usual advice fits this launch."""
    launch = plan.launch
    return (
        _of_mounts(remedy, launch, form)
        or _of_the_user(remedy, engine, plan)
        or _of_isolation(remedy, engine, launch, form)
        or _of_limits(remedy, engine, launch, form)
    )


def _of_mounts(remedy: Remedy, launch: Launch, form: Dialect) -> str | None:
    has_scratch, mount = mount_at(launch.mounts, "/tmp"), mount_at(launch.mounts, remedy.subject)
    match remedy.change:
        case Change.READ_ONLY_ROOT if launch.read_only:
            return f"the launch asks for that already, so look at {_ITS_SETTINGS}"
        case Change.READ_ONLY_ROOT if has_scratch:
            return (
                f"add {form.new(Flag('--read-only'))}, and keep HOME writable: by a volume that "
                "the policy accepts, or by a tmpfs if nothing there is needed"
            )
        case Change.MOUNT_WORKSPACE if mount and mount.target == remedy.subject:
            is_bind = mount.kind is MountKind.BIND
            return str(Remedy(Change.OPEN_WORKSPACE)) if is_bind else _REPLACE_IT
        case Change.KEEP_IN_MEMORY if mount and mount.kind is MountKind.TMPFS:
            return "the launch keeps that in memory already, so let no other mount cover it"
        case Change.ADD_SCRATCH if has_scratch:
            return "let the agent's user write to /tmp, and give it room"
        case Change.MOUNT_READ_ONLY if mount and mount.read_only and mount.target == remedy.subject:
            return "the launch asks for that already, so the engine or its runtime ignores it"
    return None


def _of_the_user(remedy: Remedy, engine: EngineFacts, plan: MountPlan) -> str | None:
    launch = plan.launch
    user = (launch.exec_user or launch.user or "").partition(":")[0]
    match remedy.change:
        case Change.OWN_WORKSPACE if engine.shifts_ids:
            command = granting(int(remedy.value), plan.workspace_source)
            return f"rootless Docker gives that user another id outside; let it write: {command}"
        case Change.OWN_WORKSPACE if (
            f"uid={remedy.value}," in f"{launch.userns},"
            if engine.keeps_id
            else user == str(os.getuid())
        ):
            return "that user is you already, so make the folder yours, and writable"
        case Change.ORDINARY_USER | Change.SHOW_OWN_COMMAND if user not in ("", "0", "root"):
            return f"keep the image's entrypoint and programs from turning {user} into root"
    return None


def _of_isolation(remedy: Remedy, engine: EngineFacts, launch: Launch, form: Dialect) -> str | None:
    options = launch.security_options
    match remedy.change:
        case Change.DROP_CAPABILITIES if "ALL" in launch.cap_drop:
            return f"remove any {form.entry('--cap-add')}"
        case Change.REFUSE_NEW_PRIVILEGES if "no-new-privileges" in options:
            return "the launch refuses them already, so use a runtime that obeys"
        case Change.REFUSE_NEW_PRIVILEGES if _ALLOWED in options:
            return f"remove the =false from {form.old(Flag('--security-opt', _ALLOWED))}"
        case Change.CLOSE_NETWORK | Change.REMOVE_GATEWAY if launch.network == "none":
            return f"the launch asks for no network already, so look at {_ITS_SETTINGS}"
        case Change.FILTER_CALLS | Change.TIGHTEN_FILTER if not _names_a_filter(launch):
            if engine.has_builtin_seccomp and BUILTIN_FILTER not in options:
                usual = form.new(Flag("--security-opt", BUILTIN_FILTER))
                return f"the daemon's default is not the usual filter, so add {usual}"
            return f"take the seccomp profile out of {_ITS_SETTINGS}"
        case Change.MASK_SYSTEM_PATHS if not any(map(lifts_masks, options)):
            return f"remove any mount under /sys or /proc; else look at {_ITS_SETTINGS}"
    return None


def _names_a_filter(launch: Launch) -> bool:
    own = (each for each in launch.given_security_options if each != BUILTIN_FILTER)
    return any(each.startswith("seccomp") for each in own)


def _of_limits(remedy: Remedy, engine: EngineFacts, launch: Launch, form: Dialect) -> str | None:
    has_nproc = any(each.startswith("nproc=") for each in launch.ulimits)
    has_limit = (launch.pids_limit or 0) > 0
    match remedy.change:
        case Change.LIMIT_PROCESSES if has_nproc and (has_limit or not engine.limits_pids):
            return "run it as an ordinary user, and give nproc a number below your own hard limit"
        case Change.LIMIT_PROCESSES if has_limit and engine.limits_pids:
            limit = form.new(Flag("--ulimit", f"nproc={PROCESS_LIMIT}:{PROCESS_LIMIT}"))
            return f"let the engine make a cgroup for it, or add {limit}"
        case Change.LIMIT_MEMORY if launch.asks_for_memory:
            return "lower its limit to less than the machine has"
    return None
