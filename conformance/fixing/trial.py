"""Measures one version of a launch, and sees whether it does its work."""

from dataclasses import dataclass, replace

from conformance.backends.container.correction import is_about_a_volume
from conformance.backends.container.mending.settings import open_failures
from conformance.backends.container.prepared import PreparedContainer
from conformance.backends.container.work import try_work
from conformance.base.errors import Blocked, Obstacle
from conformance.model.launch import Launch, may_filter, services_of
from conformance.model.network import NetworkSettings
from conformance.model.promises import OF_THE_NETWORK, Promise, Status
from conformance.model.results import Check, Run
from conformance.model.run_plan import Request, RunPlan
from conformance.model.work import Work
from conformance.run.runner import measure
from conformance.sandbox.backend import Planned


@dataclass(frozen=True)
class Seen:
    """What one engine showed of a launch."""

    run: Run
    #: None where nothing could be prepared.
    plan: RunPlan | None
    #: None where it was not tried.
    work: Work | Obstacle | None
    #: The checks of its network, where it has rules of its own or the policy has `[network]`.
    egress: tuple[Check, ...] = ()

    @property
    def volumes(self) -> list[Check]:
        """The open failures that are only about a volume, which stays and is accepted."""
        if not (self.plan and self.plan.declared):
            return []
        plan, of_the_image = self.plan.mount_plan, self.plan.declared.volumes
        failures = open_failures(self.run.checks)
        return [check for check in failures if is_about_a_volume(check, plan, of_the_image)]

    @property
    def failures(self) -> list[Check]:
        """Its other open failures."""
        kept = {check.id for check in self.volumes}
        return [check for check in open_failures(self.run.checks) if check.id not in kept]

    @property
    def obstacle(self) -> Obstacle | None:
        """Why it was not measured in full, if it was not."""
        blocked = (check for check in self.run.checks if check.status is Status.BLOCKED)
        part: Run | Check | None = self.run if self.run.reason else next(blocked, None)
        if part is None:
            return self.work if isinstance(self.work, Obstacle) else None
        return Obstacle(part.reason, part.fix)

    @property
    def has_rules(self) -> bool:
        """Whether it or a service beside it may set a firewall, and was not seen to set none."""
        none = (Promise.EGRESS_LOCKED, "no-rules")
        is_open = any((check.promise, check.subject) == none for check in self.egress)
        services = services_of(self.plan.launch).values() if self.plan else ()
        return any(map(may_filter, services)) and not is_open

    @property
    def is_watched(self) -> bool:
        """Whether it has a firewall, and what that lets out was measured."""
        found = {c.status for c in self.egress if c.promise is Promise.EGRESS_ALLOW_LIST}
        return self.has_rules and bool(found) and Status.BLOCKED not in found


class Bench:
    """Tries versions of one launch on the request's engines, each version once."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._tried: list[tuple[Launch, tuple[Seen, ...]]] = []
        #: Whether a firewall must be watched though the policy has no `[network]`.
        self._watches = False

    def trial(self, launch: Launch) -> tuple[Seen, ...]:
        """Gives what each engine showed of a launch."""
        for known, seen in self._tried:
            if known == launch:
                return seen
        request = replace(self.request, launch=launch, images=(), captured={})
        seen = _seen(request, works=not self._watches)
        self.request = replace(self.request, build=False, pull=False)
        is_new = not any(each.work for _, earlier in self._tried for each in earlier)
        suspected = is_new and any(each.has_rules and each.work for each in seen)
        if not request.policy.network and (self._watches or suspected):
            policy = replace(request.policy, network=NetworkSettings(()), service=None)
            simulated = _seen(replace(self.request, launch=launch, policy=policy, agents=()), True)
            self._watches = self._watches or any(each.has_rules for each in simulated)
            seen = tuple(
                replace(own, egress=other.egress, work=other.work if self._watches else own.work)
                for own, other in zip(seen, simulated, strict=True)
            )
        self._tried.append((launch, seen))
        return seen


def _seen(request: Request, works: bool) -> tuple[Seen, ...]:
    found: dict[str, tuple[RunPlan, Work | Obstacle | None]] = {}

    def look(planned: Planned) -> None:
        work: Work | Obstacle | None = None
        plan, prepared = planned
        if works and isinstance(prepared, PreparedContainer) and not plan.unstartable:
            try:
                work = try_work(prepared)
            except Blocked as error:
                work = error.obstacle
        found[plan.engine.name] = plan, work

    report = measure(replace(request, captured={}, images=()), afterwards=look)

    def seen(run: Run) -> Seen:
        plan, work = found.get(run.engine, (None, None))
        return Seen(run, plan, work, tuple(c for c in run.checks if c.promise in OF_THE_NETWORK))

    return tuple(map(seen, report.runs))
