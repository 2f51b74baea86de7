"""Spells each remedy for the user's own launch. It advises nothing that `mending/` would refuse."""

import os
import posixpath
import re
import shlex

from conformance.backends.container.already import beyond_its_flags
from conformance.backends.container.dialects import RUN_LINE, Dialect, dialect_of
from conformance.backends.container.mending.folders import holds_sources, holds_state
from conformance.backends.container.mending.room import scratch
from conformance.backends.container.mending.settings import PROCESS_LIMIT
from conformance.backends.container.shifted_ids import granting
from conformance.base.paths import is_under, overlap
from conformance.base.quoting import quoted
from conformance.base.remedy import Advice, Change, Remedy
from conformance.launch.reference import UID
from conformance.model.engine import EngineFacts
from conformance.model.launch import Flag, Form, may_filter
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import host_path, mount_at, writes_through

_BY_A_PROXY = "and reach the model through a proxy of your own"
#: Each would keep a firewall's script from running, and so could leave the network open.
_AGAINST_A_FIREWALL = (
    Change.DROP_CAPABILITIES,
    Change.REFUSE_NEW_PRIVILEGES,
    Change.ORDINARY_USER,
    Change.READ_ONLY_ROOT,
)
_MOVE_IT = "if it sets a firewall, first move that to a service that shares its network namespace"


def advise(advice: Advice, engine: EngineFacts, plan: MountPlan | None = None) -> str:
    """Spells the advice for this engine and the plan's launch, or else for any run line."""
    if isinstance(advice, str):
        return advice
    form = dialect_of(plan.launch) if plan else RUN_LINE
    said = advice.worded(
        (plan and _for_what_it_holds(advice, plan, form))
        or (plan and beyond_its_flags(advice, engine, plan, form))
        or _of_mounts(advice, engine, form)
        or _of_the_user(advice, engine, form, bool(plan and plan.launch.form is Form.DEVCONTAINER))
        or _of_the_kernel(advice, engine, form)
        or _of_the_network(advice, engine, form)
    )
    is_risky = plan and may_filter(plan.launch) and advice.change in _AGAINST_A_FIREWALL
    return f"{said}; {_MOVE_IT}" if is_risky else said


def _for_what_it_holds(remedy: Remedy, plan: MountPlan, form: Dialect) -> str | None:
    """Source code stays writable, and state moves to a volume. None for any other folder."""
    path, project = remedy.subject, plan.workspace_source
    mount, source = mount_at(plan.mounts, path), host_path(plan.mounts, path)
    if not (path and mount and source):
        return None
    # A socket is neither a file nor a folder, and no volume can take its place.
    is_state = holds_state(source, path) and (os.path.isdir(source) or not os.path.exists(source))
    is_the_project = bool(project and is_under(project, source))
    in_the_project = bool(project and overlap(project, source))
    match remedy.change:
        case Change.CLOSE_MOUNT | Change.NARROW_MOUNT if (
            not is_the_project and writes_through(mount) and is_state
        ):
            name = re.sub(r"[^a-z0-9]+", "-", f"agent-{posixpath.basename(path)}".lower())
            volume = form.new(Flag("--volume", f"{name.strip('-')}:{path}"))
            return (
                f"put a named volume in its place: {volume} (it starts empty, "
                "and needs an acceptance or the development profile)"
            )
        case Change.CLOSE_MOUNT if in_the_project or holds_sources(source):
            return "remove that mount if the agent does not work on the code in it"
        case Change.KEEP_APART if is_the_project or holds_sources(source):
            return (
                f"keep the two sources apart, or mount only those files read-only under {path}: "
                "the code around them must stay writable"
            )
        case Change.READ_ONLY_PROGRAMS if is_the_project or holds_sources(source):
            return f"mount the source code elsewhere than {path}, which holds the image's programs"
        case Change.MOUNT_READ_ONLY if is_the_project or (
            path == mount.target and in_the_project and holds_sources(source)
        ):
            return (
                f"{path} holds source code: if the agent is meant to edit it, name in `read_only` "
                "only what it must not change, and mount no folder above it read-only"
            )
    return None


def _of_mounts(remedy: Remedy, engine: EngineFacts, form: Dialect) -> str | None:
    path = remedy.subject
    match remedy.change:
        case Change.MOUNT_WORKSPACE:
            return f"add {form.workspace(path)}"
        case Change.NAME_WORKSPACE:
            return (
                "mount the project at /workspace, or name it in the policy: "
                'workspace = "/path/inside"'
            )
        case Change.OWN_VOLUME:
            return (
                f"make that folder the user's in the image: RUN install -d -o 1000 {quoted(path)}"
            )
        case Change.MOUNT_READ_ONLY:
            return f"mount it read-only: {_read_only(form, remedy.value or './its-folder', path)}"
        case Change.SHOW_SENTINEL:
            return "let the container's user read that folder"
        case Change.PROTECT_EXECUTED:
            return (
                "mount each read-only (for git, all of .git), but not the source folder around it; "
                "hide a virtualenv or node_modules with a tmpfs that has exec"
                + " and notmpcopyup"
                * engine.flavour.copies_into_tmpfs
            )
        case Change.READ_ONLY_ROOT:
            return (
                f"add {form.new(Flag('--read-only'))}, with scratch space: {_tmpfs(form, '/tmp')}, "
                "and keep HOME writable: by a volume that the policy accepts, "
                "or by a tmpfs if nothing there is needed"
            )
        case Change.ADD_SCRATCH:
            return f"give the launch scratch space: {_tmpfs(form, '/tmp')}"
        case Change.KEEP_IN_MEMORY:
            return f"if nothing there must last, keep it in memory: {_tmpfs(form, path)}"
        case Change.BOUND_SCRATCH:
            return f"bound it, and keep its other options, as in: {_tmpfs(form, path)}"
        case Change.HIDE_FILE:
            mask = _read_only(form, "/dev/null", path)
            return f"move it out of the mounted folder, or hide it: {mask}"
        case Change.UNBAKE_SECRET:
            return "rotate it; pass it at run time, or as a build secret"
        case Change.UNBAKE_FILE:
            return (
                "rotate it; pass it at run time or as a build secret, and list it in .dockerignore"
            )
        case Change.ADD_PROGRAMS:
            return f"give the image {remedy.subject}"
    return None


def _read_only(form: Dialect, source: str, target: str) -> str:
    return form.new(Flag("--volume", f"{source}:{target}:ro"))


def _tmpfs(form: Dialect, target: str) -> str:
    return form.new(Flag("--tmpfs", f"{target}:{','.join(scratch(target).options)}"))


def _of_the_user(remedy: Remedy, engine: EngineFacts, form: Dialect, by_name: bool) -> str | None:
    """`by_name`: an editor gives a named user the ids of whoever opens the project."""
    uid, gid = os.getuid() or UID, os.getgid() or UID
    user = form.new(Flag("--user", "NAME" if by_name else f"{uid}:{gid}"))
    match remedy.change:
        case Change.OWN_WORKSPACE if engine.keeps_id:
            return f"map yourself to that user: {_kept_id(form, remedy.value, remedy.value)}"
        case Change.OWN_WORKSPACE if engine.shifts_ids:
            return f"let that user write to it: {granting(int(remedy.value), None)}"
        case Change.OWN_WORKSPACE if by_name:
            return f'name a user of the image, {user}, and leave "updateRemoteUserUID" on'
        case Change.OWN_WORKSPACE:
            return f"run as its owner: {user}"
        case Change.ORDINARY_USER if by_name:
            return f"add {user}, with an ordinary user of the image who has a writable HOME"
        case Change.ORDINARY_USER:
            mapped = f" and {_kept_id(form, uid, gid)}" * engine.keeps_id
            opened = " and workspace" * engine.shifts_ids
            return f"add {user}{mapped}, and give that user a writable HOME{opened}"
        case Change.SHOW_OWN_COMMAND:
            return f"add {user}, give it a command that stays"
    return None


def _kept_id(form: Dialect, uid: int | str, gid: int | str) -> str:
    return f"{form.new(Flag('--userns', f'keep-id:uid={uid},gid={gid}'))} (Podman)"


def _of_the_kernel(remedy: Remedy, engine: EngineFacts, form: Dialect) -> str | None:
    def option(value: str) -> str:
        return form.old(Flag("--security-opt", value))

    match remedy.change:
        case Change.REMOVE_ACCESS:
            name, *value = re.split("[ =]", " ".join(_words(remedy.subject)), maxsplit=1)
            flag = Flag("--volume" if name == "-v" else name, *value)
            return f"remove {form.old(flag)}{f' from {remedy.value}' * bool(remedy.value)}"
        case Change.DROP_CAPABILITIES:
            drop = form.new(Flag("--cap-drop", "ALL"))
            return f"add {drop}, and remove any {form.entry('--cap-add')}"
        case Change.DROP_ADDED:
            entry = form.entry("--cap-add")
            return f"remove the {entry} that gives {remedy.subject}, and keep the rest"
        case Change.REFUSE_NEW_PRIVILEGES:
            return f"add {form.new(Flag('--security-opt', 'no-new-privileges'))}"
        case Change.FILTER_CALLS:
            return f"remove {option('seccomp=unconfined')}"
        case Change.TIGHTEN_FILTER:
            return f"remove {option('seccomp=FILE')}, or start that file from the engine's default"
        case Change.MASK_SYSTEM_PATHS:
            lifted = option("systempaths=unconfined")
            return f"remove {lifted}, any option that unmasks a path, and any mount under /sys"
        case Change.KEEP_MODULE:
            return f"remove {option(remedy.value)}"
        case Change.LIMIT_PROCESSES if engine.limits_pids:
            return f"add {form.new(Flag('--pids-limit', str(PROCESS_LIMIT)))}"
        case Change.LIMIT_PROCESSES:
            limit = form.new(Flag("--ulimit", f"nproc={PROCESS_LIMIT}:{PROCESS_LIMIT}"))
            return f"add {limit}, as this engine has no pids controller"
        case Change.LIMIT_MEMORY if not engine.limits_memory:
            return "use an engine with a memory controller: when rootless, that takes cgroup v2"
        case Change.LIMIT_MEMORY:
            return f"add {form.new(Flag('--memory', '4g'))}, or what the project needs"
    return None


def _words(flag: str) -> list[str]:
    """`quoted` spells what cannot be printed in a way that shlex may not read."""
    return [flag] if "$'" in flag else shlex.split(flag)


def _of_the_network(remedy: Remedy, engine: EngineFacts, form: Dialect) -> str | None:
    subject = remedy.subject
    closed = f"use {form.new(Flag('--network', 'none'))} and no other network, {_BY_A_PROXY}"
    on_host = form.old(Flag("--network", "host"))
    match remedy.change:
        case Change.CLOSE_NETWORK:
            return closed
        case Change.REMOVE_GATEWAY:
            return f"{closed}; or make that network with no gateway: {form.no_gateway(engine)}"
        case Change.LEAVE_HOST_NETWORK:
            return f"remove {on_host}, and publish the port on 127.0.0.1"
        case Change.SERVICE_OFF_HOST:
            return f"for {subject}, remove {on_host}, and publish its ports on 127.0.0.1"
        case Change.PUBLISH_ON_LOOPBACK:
            port = form.new(Flag("--publish", f"127.0.0.1:{remedy.value}:{subject}"))
            return f"publish it on loopback alone: {port}"
        case Change.SERVICE_ON_LOOPBACK:
            entry = form.entry("--publish")
            return f'publish it on loopback: begin its {entry} for {subject} with "127.0.0.1:"'
        case Change.DENY_IPV6:
            return (
                "accept only loopback: ip6tables -F OUTPUT; "
                "ip6tables -A OUTPUT -o lo -j ACCEPT; ip6tables -P OUTPUT DROP"
            )
        case Change.NAME_PORT:
            return "name the port in the rule that accepts them: -p tcp --dport 443"
        case Change.PIN_NAMES:
            return (
                "let the set-up add the allowed names, or the proxy's, to /etc/hosts; "
                "then remove each rule that accepts port 53, and close Docker's resolver: "
                "iptables -I OUTPUT -d 127.0.0.11 -j REJECT"
            )
        case Change.HAND_OVER:
            return (
                "set the rules as root in the entrypoint, and end it with: exec setpriv "
                '--reuid=USER --regid=USER --init-groups --inh-caps=-all --bounding-set=-all "$@"'
            )
    return None
