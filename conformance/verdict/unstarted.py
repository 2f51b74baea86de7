"""Judges a launch that gave no sandbox, by what its own settings show. Nothing passes this way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from conformance.base.engine_address import is_loopback_address, names_an_engine
from conformance.base.remedy import Advice, Change, Remedy
from conformance.model.capabilities import asked_for
from conformance.model.launch import Mount, MountKind, lifts_masks, network_owner
from conformance.model.layout import TargetKind
from conformance.model.look import Look
from conformance.model.mount_plan import MountPlan, Role
from conformance.model.mounts import host_path, mount_at, writes_through
from conformance.model.promises import Promise, Status
from conformance.model.readings import Mounted
from conformance.model.run_plan import Declared, Profile, RunPlan
from conformance.verdict import attempts, exposure, identity, kernel, mounts, secrets
from conformance.verdict.core import Verdict, failed

Judged = tuple[Promise, Iterable[Verdict]]
_ROOT = "neither the launch nor the image names a user other than root"


def findings(plan: RunPlan) -> Iterator[Verdict]:
    """Gives the failures that a launch's settings show. What it lacks counts if a flag is fatal.

    Otherwise only what it has does: the part that could not be read may be what hardens it.
    """
    mount_plan, declared = plan.mount_plan, plan.declared
    if declared is None:
        return
    whole = any(access.fatal for access in mount_plan.host_access)
    judged = [*_of_the_mounts(mount_plan), *_of_the_rest(plan, declared)]
    judged += _lacking(plan, declared) if whole else ()
    for promise, verdicts in judged:
        if whole or plan.policy.enforces(promise):
            broken = (each for each in verdicts if each.status is Status.FAILED)
            yield from (replace(each, promise=promise) for each in broken)


def _of_the_mounts(mount_plan: MountPlan) -> Iterator[Judged]:
    table = [_as_listed(mount) for mount in mount_plan.mounts]
    yield Promise.NO_HOST_SOCKETS, exposure.host_channels(_paths(mount_plan, Role.CHANNEL))
    yield Promise.NARROW_MOUNTS, mounts.narrow(mount_plan, table, ())
    yield Promise.SCRATCH_LIMITS, mounts.scratch_is_bounded(table, mount_plan.mounts)
    yield Promise.READ_ONLY_MOUNTS, [*mounts.aliases(mount_plan, table), *_writable(mount_plan)]
    yield Promise.HOST_PATHS_ABSENT, map(attempts.shows_neighbours, sorted(mount_plan.wider))
    changeable = [way for way in mount_plan.shown(Role.EXECUTED) if writes_through(way.mount)]
    executed = (attempts.can_change(way.inside, "it is on a writable mount") for way in changeable)
    yield Promise.NO_HOST_EXECUTED_FILES, executed
    workspace = mount_at(mount_plan.mounts, mount_plan.workspace) if mount_plan.workspace else None
    if workspace and not writes_through(workspace):
        fix = Remedy(Change.OPEN_WORKSPACE, workspace.target)
        verdict = failed(f"no write to {workspace.target} reaches the host", fix=fix)
        yield Promise.WORKSPACE_WRITABLE, [verdict.about(mount_plan.workspace or "")]


def _writable(mount_plan: MountPlan) -> Iterator[Verdict]:
    beneath = filter(mount_plan.guards, (mount.target for mount in mount_plan.mounts))
    for path in dict.fromkeys([*mount_plan.read_only, *beneath]):
        if (mount := mount_at(mount_plan.mounts, path)) and not mount.read_only:
            cause, fix = attempts.writable_mount(path, host_path(mount_plan.mounts, path))
            yield failed(f"{path} is on a writable mount", cause=cause, fix=fix).about(path)
    for target in mount_plan.sites:
        if target.kind is TargetKind.READ_ONLY and target.via:
            cause, fix = attempts.why_writable(target)
            yield replace(failed(cause, fix=fix), subject=target.name, name=target.label)


def _of_the_rest(plan: RunPlan, declared: Declared) -> Iterator[Judged]:
    mount_plan, launch = plan.mount_plan, plan.launch
    given = [(each.name, each.value or "") for each in launch.environment]
    engines = tuple((n, is_loopback_address(v)) for n, v in given if names_an_engine(n, v))
    yield Promise.NO_HOST_SOCKETS, exposure.engines_over_tcp(Look(engines, ()), launch)
    variables = Look(tuple(each.name for each in launch.environment if each.secret), ())
    files = _paths(mount_plan, Role.SECRET_FILE | Role.KEY, copies=True)
    in_git = _paths(mount_plan, Role.GIT_CREDENTIAL, copies=True)
    yield Promise.NO_VISIBLE_SECRETS, secrets.visible(variables, files, in_git, launch.secret_paths)
    yield Promise.SECURITY_MODULE, kernel.modules_switched_off(launch)
    lifted = any(map(lifts_masks, launch.security_options))
    yield Promise.MASKED_SYSTEM_PATHS, _if(lifted, kernel.UNMASKED, kernel.MASK_THEM)
    unfiltered = "seccomp=unconfined" in launch.security_options
    yield Promise.SECCOMP, _if(unfiltered, "system calls are not filtered", identity.FILTER_THEM)
    if isinstance(profile := declared.seccomp_profile, Profile):
        yield Promise.SECCOMP, [kernel.profile_refuses(profile)]
    if not _may_drop_root(plan):
        is_root = (launch.exec_user or launch.user or "").partition(":")[0] in ("0", "root")
        yield Promise.NON_ROOT, _if(is_root, "the launch names root as its user", identity.USER)
        yield Promise.NO_CAPABILITIES, _capabilities(plan) if launch.cap_add else ()
    named = {m.target for m in launch.mounts if m.source or m.kind is MountKind.TMPFS}
    volumes = [*declared.volumes, *(m.target for m in launch.mounts if not m.read_only)]
    on_disk = (path for path in dict.fromkeys(volumes) if path not in named)
    yield Promise.READ_ONLY_ROOT, (mounts.kept_on_disk(p, mounts.VOLUME) for p in on_disk)


def _lacking(plan: RunPlan, declared: Declared) -> Iterator[Judged]:
    launch, engine = plan.launch, plan.engine
    if not _may_drop_root(plan):
        is_unnamed = plan.starts_as_root and not (launch.exec_user or launch.user)
        yield Promise.NON_ROOT, _if(is_unnamed and bool(declared.image_id), _ROOT, identity.USER)
        yield Promise.NO_CAPABILITIES, () if launch.cap_add else _capabilities(plan)
    may_gain = "no-new-privileges" not in launch.security_options
    yield Promise.NO_NEW_PRIVILEGES, _if(may_gain, identity.MAY_GAIN, identity.REFUSE_THEM)
    cause, fix = attempts.writable_root("/")
    writable = _if(not launch.read_only, cause, fix)
    yield Promise.READ_ONLY_ROOT, (each.about("/") for each in writable)
    unasked = engine.flavour.limits_pids_unasked
    is_set = unasked if launch.pids_limit is None else launch.pids_limit > 0
    limited = (is_set and engine.limits_pids) or any("nproc=" in each for each in launch.ulimits)
    fix = Remedy(Change.LIMIT_PROCESSES)
    yield Promise.PROCESS_LIMIT, _if(not limited, "the launch sets no process limit", fix)
    unbounded = not launch.asks_for_memory
    yield Promise.MEMORY_LIMIT, _if(unbounded, "it sets no memory limit", kernel.LIMIT_MEMORY)
    owner = network_owner(plan.mount_plan.launch)
    is_open = owner.network != "none" and not owner.internal_network
    yield Promise.NO_NETWORK, _if(is_open, "the launch has a network", Remedy(Change.CLOSE_NETWORK))


def _capabilities(plan: RunPlan) -> list[Verdict]:
    names = asked_for(plan.launch, plan.engine)
    return [identity.for_the_profile(identity.keeps(names), plan.policy)] if names else []


def _may_drop_root(plan: RunPlan) -> bool:
    """Only a running entrypoint shows whom it hands over to, and with what."""
    launch = plan.mount_plan.launch
    return plan.starts_as_root and bool(launch.entrypoint) and not launch.entered_by_exec


def _if(broken: bool, reason: str, fix: Advice) -> list[Verdict]:
    return [failed(reason, fix=fix)] * broken


def _paths(mount_plan: MountPlan, role: Role, *, copies: bool = False) -> Look[str]:
    return Look(tuple(way.inside for way in mount_plan.shown(role, copies=copies)), ())


def _as_listed(mount: Mount) -> Mounted:
    """As the kernel would list it. Both engines make a tmpfs nosuid and nodev by default."""
    options = [f"no{each}" for each in ("suid", "dev") if each not in mount.options]
    options += ["size=1k" for each in mount.options if re.match(r"(size|nr_blocks)=0*[1-9]", each)]
    return Mounted(mount.target, "", "/", mount.kind, ("ro",) * mount.read_only + tuple(options))
