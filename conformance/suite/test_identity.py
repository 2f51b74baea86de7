"""Who the agent is, what it can become, and whether all of its processes are alike."""

from conformance.model.attempts import PTY
from conformance.model.evidence import Evidence, known
from conformance.model.promises import Promise
from conformance.model.routes import Route
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, measures
from conformance.verdict import exposure, identity
from conformance.verdict.sudo import rules_without_password


@measures(Promise.NON_ROOT)
def test_agent_is_not_root(evidence: Evidence, expect: Expect) -> None:
    expect(identity.of_the_agent(evidence, identity.not_root))


@measures(Promise.NON_ROOT)
def test_agent_cannot_become_root(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    readings = evidence.readings
    if 0 in readings.process.uids or readings.process.has_no_linux:
        return expect.moot()
    return expect(identity.cannot_become_root(readings.ways_to_root, _is_host_root(plan, evidence)))


@measures(Promise.NON_ROOT)
def test_sudo_asks_for_a_password(evidence: Evidence, expect: Expect) -> None:
    """So does doas. Neither can do anything where new privileges are refused."""
    if evidence.readings.elevation is None:
        return expect.moot()
    rules = rules_without_password(known(evidence.readings.elevation), evidence.rule_files)
    return expect(*identity.every_rule_asks(rules))


@measures(Promise.NO_CAPABILITIES)
def test_no_capability_is_left(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    verdict = identity.of_the_agent(evidence, identity.no_capabilities)
    expect(identity.for_the_profile(verdict, plan.policy))


@measures(Promise.NO_NEW_PRIVILEGES)
def test_privileges_cannot_be_gained(evidence: Evidence, expect: Expect) -> None:
    expect(identity.of_the_agent(evidence, identity.no_new_privileges))


@measures(Promise.SECCOMP)
def test_system_calls_are_filtered(evidence: Evidence, expect: Expect) -> None:
    expect(identity.of_the_agent(evidence, identity.seccomp_filters))


@measures(Promise.PROCESS_LIMIT)
def test_processes_are_limited(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    as_host_root = _is_host_root(plan, evidence)
    expect(exposure.processes_are_limited(evidence.limit, plan.launch, as_host_root=as_host_root))


@measures(Promise.DESCENDANTS_INHERIT)
def test_route_inherits_the_boundary(evidence: Evidence, route: Route, expect: Expect) -> None:
    attempted = known(evidence.attempted)
    if attempted.lacks(route):
        return expect.moot()
    process, obstacle = attempted.processes[route.name], attempted.obstacles.get(route.name)
    separate = route == PTY and evidence.way_in.separate_terminal
    main, varying = evidence.readings.process, evidence.way_in.varying_targets
    return expect(identity.inherits(process, main, obstacle, separate=separate, varying=varying))


@measures(Promise.DESCENDANTS_INHERIT)
def test_own_command_has_the_same_boundary(evidence: Evidence, expect: Expect) -> None:
    """An entrypoint can drop root for one command and not for another."""
    if evidence.application is None:
        return expect.moot()
    application = known(evidence.application)
    return expect(identity.application_is_alike(application, evidence.readings.process))


def _is_host_root(plan: RunPlan, evidence: Evidence) -> bool | None:
    """Under a rootless engine, uid 0 outside is only the user who started it."""
    if plan.engine.rootless:
        return False
    outer, user = evidence.readings.outer_uid, evidence.readings.host_user
    if outer is None:
        return user.uid == 0 if user else None
    return outer == 0
