"""Works out what a dependency that does not run could have changed for the agent's container."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from conformance.base.paths import overlap
from conformance.model.launch import Dependency, Launch, Mount, MountKind, Unreproducible
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import mount_at, writes_through
from conformance.model.policy import Policy
from conformance.model.promises import OF_A_SERVICE, Promise

#: What a file that another service writes, or opens to everyone, could break.
_OF_FILES = (
    Promise.NO_HOST_SOCKETS,
    Promise.READ_ONLY_MOUNTS,
    Promise.NO_VISIBLE_SECRETS,
    Promise.NO_HOST_EXECUTED_FILES,
)
#: What an entrypoint decides as it hands over to the agent.
_OF_THE_USER = (
    Promise.NON_ROOT,
    Promise.NO_CAPABILITIES,
    Promise.NO_NEW_PRIVILEGES,
    Promise.DESCENDANTS_INHERIT,
)


@dataclass(frozen=True)
class Absence:
    """Why a dependency does not run."""

    #: To follow "the service NAME did not run:".
    reason: str
    fix: str
    #: False where its image is not there to say which ports it exposes.
    has_image: bool = True


@dataclass(frozen=True)
class Entrypoint:
    """An entrypoint that ran no command of ours, and so may be waiting for a dependency."""

    starts_as_root: bool


@dataclass(frozen=True)
class _Link:
    """One way in which the agent's container depends on another."""

    why: str
    promises: tuple[Promise, ...]
    excused: tuple[Promise, ...] = ()


def lacking(dependency: Dependency, earlier: Mapping[str, Absence]) -> Absence | None:
    """Gives the absence of a dependency that needs one of the absent ones before it."""
    names = (name for name in earlier if dependency.needs is None or name in dependency.needs)
    name = next(names, None)
    if name is None:
        return None
    return Absence(f"it starts after {name}, which did not run", earlier[name].fix)


def without_absent(
    mount_plan: MountPlan,
    absent: Mapping[str, Absence],
    policy: Policy,
    stalled: Entrypoint | None = None,
) -> tuple[MountPlan, tuple[Unreproducible, ...]]:
    """Notes in the plan which dependencies run, and gives the parts that the others block.

    A promise whose failure the policy accepts anyway is listed as not measured, and not blocked."""
    launch = mount_plan.launch
    parts, differences, not_measured = [], [], []
    for name, other in mount_plan.dependencies.items():
        if flags := " and ".join(access.flag for access in other.host_access if access.fatal):
            differences.append(f"the service {name} is never started: it has {flags}")
        elif name not in absent:
            where = "on a simulated internet" if policy.network else "and with no internet"
            differences.append(f"the service {name} starts with test folders for yours, {where}")
        else:
            absence = absent[name]
            said = f"the service {name} did not run"
            differences.append(f"{said}, so only its settings are checked")
            not_measured.append(
                f"what changes when the service {name} runs. It did not: {absence.reason}. "
                f"To run it, {absence.fix}"
            )
            for link in _links(mount_plan, name, absence, policy, stalled):
                enforced = tuple(filter(policy.enforces, link.promises))
                reason = f"{said}, and {link.why}: {absence.reason}"
                part = Unreproducible(
                    f"the service {name}", reason, absence.fix, enforced, link.excused
                )
                parts += [part] * bool(enforced)
                if optional := ", ".join(each for each in link.promises if each not in enforced):
                    not_measured.append(
                        f"whether {optional} would hold with the service {name}: "
                        f"it did not run, and {link.why}"
                    )
    launch = replace(
        launch,
        differences=(*differences, *launch.differences),
        not_measured=(*launch.not_measured, *not_measured),
    )
    return replace(mount_plan, launch=launch), tuple(parts)


def _links(
    mount_plan: MountPlan, name: str, absence: Absence, policy: Policy, stalled: Entrypoint | None
) -> Iterator[_Link]:
    ours, theirs = mount_plan.launch, mount_plan.dependencies[name]
    may_gain = "no-new-privileges" not in ours.security_options
    if _namespace_of(theirs.launch, name, ours) == _namespace_of(ours, ours.service, ours):
        promises = (Promise.PRIVATE_NAMESPACES, Promise.NO_NETWORK)
        yield _Link("the agent shares its network namespace", promises)
    if theirs.launch.publish_all and not absence.has_image:
        yield _Link("it publishes every port that its image exposes", (Promise.LOOPBACK_PORTS,))
    if shared := [m for m in mount_plan.mounts if any(_changes(e, m) for e in theirs.mounts)]:
        workspace = mount_plan.workspace and mount_at(mount_plan.mounts, mount_plan.workspace)
        # A job may be what hands the workspace over to the agent's user.
        is_work = any(mount == workspace and writes_through(mount) for mount in shared)
        handed_over = (Promise.WORKSPACE_WRITABLE,) * is_work
        setuid = (Promise.NON_ROOT,) * may_gain
        why = f"it can change what the agent has at {', '.join(m.target for m in shared)}"
        yield _Link(why, (*_OF_FILES, *handed_over, *setuid), handed_over)
    if stalled and (stalled.starts_as_root or may_gain):
        excused = _OF_THE_USER * stalled.starts_as_root
        yield _Link("the agent's entrypoint may be waiting for it", _OF_THE_USER, excused)
    if policy.service:
        yield _Link("the policy's [service] may answer otherwise with it", OF_A_SERVICE)


def _namespace_of(launch: Launch, name: str, agent: Launch) -> str:
    """Names the service that owns the network namespace of the one called `name`."""
    others = {f"service:{each.name}": each for each in agent.dependencies}
    while launch.network in others:
        owner = others.pop(launch.network)
        launch, name = owner.launch, owner.name
    return name


def _changes(theirs: Mount, ours: Mount) -> bool:
    """A mount that propagates can be mounted over, even where it is read-only."""
    propagates = bool({"shared", "rshared"} & {*theirs.options})
    if not (ours.source and ours.kind is theirs.kind and (writes_through(theirs) or propagates)):
        return False
    if ours.kind is MountKind.VOLUME:
        return ours.source == theirs.source
    return ours.planted == theirs.planted and overlap(ours.source, theirs.source)
