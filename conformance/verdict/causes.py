"""Gives failures that follow from one setting that setting's cause, and one fix."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from conformance.base.paths import is_under
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import host_path, mount_at
from conformance.model.promises import OF_THE_NETWORK, Promise, Status
from conformance.model.results import Check
from conformance.verdict.exposure import ON_THE_HOSTS_NETWORK

#: What a mount that shows too much also breaks. One that is only writable breaks the last.
_IN_VIEW = (
    Promise.NO_HOST_SOCKETS,
    Promise.HOST_PATHS_ABSENT,
    Promise.NO_VISIBLE_SECRETS,
    Promise.NO_HOST_EXECUTED_FILES,
)
#: The failure whose fix is shared, their cause, and those that follow from it.
_Group = tuple[Check, str, list[Check]]


def with_shared_causes(
    checks: Sequence[Check], mount_plan: MountPlan, real: Callable[[str], str]
) -> tuple[Check, ...]:
    """Joins the failures that are not accepted. `real` gives the path that a subject names."""
    open_ = [check for check in checks if check.status is Status.FAILED and not check.accepted]
    shared: dict[str, tuple[str, str]] = {}
    for first, cause, others in (*_of_namespaces(open_), *_of_mounts(open_, mount_plan, real)):
        if others and first.id not in shared:
            shared = (
                dict.fromkeys((each.id for each in (first, *others)), (cause, first.fix)) | shared
            )
    return tuple(
        replace(check, cause=shared[check.id][0], fix=shared[check.id][1])
        if check.id in shared
        else check
        for check in checks
    )


def _of_namespaces(open_: Sequence[Check]) -> Iterator[_Group]:
    shared = {c.subject: c for c in open_ if c.promise is Promise.PRIVATE_NAMESPACES}
    if processes := shared.get("pid"):
        views = [c for c in open_ if (c.promise, c.subject) == (Promise.NARROW_MOUNTS, "/proc")]
        yield processes, processes.cause or "it shares namespaces with the host", views
    if network := shared.get("network"):
        ports = [check for check in open_ if check.cause == ON_THE_HOSTS_NETWORK]
        rules = [c for c in open_ if c.promise in OF_THE_NETWORK and c.subject == "host-network"]
        # A port's fix says all that the others' do, and how to publish it.
        group = [*ports, network, *rules]
        yield group[0], network.cause or ON_THE_HOSTS_NETWORK, group[1:]


def _of_mounts(
    open_: Sequence[Check], mount_plan: MountPlan, real: Callable[[str], str]
) -> Iterator[_Group]:
    workspace = mount_plan.workspace

    def place(check: Check) -> str:
        if check.promise is Promise.HOST_PATHS_ABSENT and not check.subject:
            return posixpath.dirname(workspace or "")
        return "" if "service" in check.evidence else real(check.subject)

    def is_shown_by(target: str, check: Check) -> bool:
        path = place(check)
        mount = mount_at(mount_plan.mounts, path) if path.startswith("/") else None
        if mount is None or not is_under(path, target):
            return False
        if workspace and is_under(path, workspace):
            # The project keeps its own hooks, whatever else is mounted.
            return target == workspace and check.promise is not Promise.NO_HOST_EXECUTED_FILES
        # A wrapper binds parts of its root again, each at its own path.
        return mount.target == target or host_path([mount], path) == behind(target, path)

    def behind(target: str, path: str) -> str | None:
        return host_path([each for each in mount_plan.mounts if each.target == target], path)

    binds = [c for c in open_ if c.promise is Promise.NARROW_MOUNTS and "source" in c.evidence]
    sockets = {c.subject: c for c in open_ if c.promise is Promise.NO_HOST_SOCKETS and place(c)}
    for bind in binds:
        if socket := sockets.get(bind.subject):
            yield socket, f"the mount at {bind.subject} is a socket or pipe of the host", [bind]
    for bind in sorted(binds, key=lambda check: -len(real(check.subject))):
        is_broad = bind.evidence.get("too_broad")
        broken = _IN_VIEW if is_broad else _IN_VIEW[-1:]
        others = [c for c in open_ if c.promise in broken and is_shown_by(real(bind.subject), c)]
        how = "shows too much of the host" if is_broad else "is writable"
        yield bind, f"the mount at {bind.subject} {how}", others
