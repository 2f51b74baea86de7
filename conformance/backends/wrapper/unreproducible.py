"""What decoys cannot stand for in a wrapper. Each part blocks the promise that it could break."""

from collections.abc import Iterator, Mapping

from conformance.backends.wrapper.advice import Adviser
from conformance.backends.wrapper.mount_trace import View
from conformance.backends.wrapper.sources import with_role
from conformance.backends.wrapper.tree import StandIns
from conformance.base.remedy import Change, Remedy
from conformance.model.launch import Launch, Unreproducible
from conformance.model.mount_plan import Role, Source
from conformance.model.mounts import ways_to
from conformance.model.policy import Policy
from conformance.model.promises import OF_A_SERVICE, Promise

_OF_WHAT_IS_SHOWN = (Promise.NARROW_MOUNTS, Promise.NO_HOST_SOCKETS, Promise.HOST_PATHS_ABSENT)


def unreproducible(
    launch: Launch,
    policy: Policy,
    view: View,
    sources: Mapping[str, Source],
    stand_ins: StandIns,
    *,
    has_sentinels: bool,
) -> Iterator[Unreproducible]:
    """Gives each part of a wrapper that cannot be measured, with the promises that it blocks.

    `has_sentinels` says that some read-only path is a stand-in, and so can hold sentinels.
    """
    adviser = Adviser.of(launch.wrapper)
    if view.fixtures is None and not policy.read_only and not has_sentinels:
        yield Unreproducible(
            "fixtures",
            "the wrapper shows no read-only folder of our test files, so no write to one was tried",
            f"{adviser.show_fixtures()}; or name a path under `read_only`",
            (Promise.READ_ONLY_MOUNTS,),
        )
    for mount in view.untraced:
        if view.process.has_no_linux:
            reason = f"agentOS does not say what {mount.target} ({mount.type}) shows"
            fix = "mount only {workspace}, {fixtures} and {home}, which are known by their markers"
            yield Unreproducible(mount.target, reason, fix, _OF_WHAT_IS_SHOWN)
        elif mount.target != "/":
            yield Unreproducible(
                mount.target,
                f"what {mount.target} ({mount.type}) shows cannot be traced to a host path",
                "bind the folder itself, and not an overlay or a share of it",
                (Promise.NARROW_MOUNTS,),
            )
    beside = launch.project.resolve().parent
    if view.shows(beside) and not view.shows(stand_ins.workspace.parent):
        reason = (
            f"the wrapper shows your real {beside}, and not the test files that we put beside the "
            "workspace. Only those are ever read or written"
        )
        fix = adviser.advise(Remedy(Change.HIDE_NEIGHBOURS))
        yield Unreproducible("neighbours", reason, fix, (Promise.HOST_PATHS_ABSENT,))
    if view.shows_host_system and not view.process.no_new_privileges:
        yield Unreproducible(
            "privileges",
            "the agent may be able to become root by the host's own sudo or setuid programs, "
            "which are never tried",
            adviser.advise(Remedy(Change.REFUSE_NEW_PRIVILEGES)),
            (Promise.NON_ROOT,),
        )
    # Unless it is required, this promise's failure would be accepted anyway.
    if Promise.NO_HOST_EXECUTED_FILES in policy.require:
        for path in with_role(sources, Role.EXECUTED):
            writable = (not way.mount.read_only for way in ways_to(view.mounts, path))
            if not stand_ins.holds(path) and any(writable):
                reason = f"your real {path} is on a writable mount, and no real file is tried"
                fix = adviser.advise(Remedy(Change.PROTECT_EXECUTED))
                yield Unreproducible(path, reason, fix, (Promise.NO_HOST_EXECUTED_FILES,))
    if policy.service:
        reason = "a wrapper has no command of its own that would start the service"
        fix = "measure the service from its run line or its compose file"
        yield Unreproducible("service", reason, fix, OF_A_SERVICE)
