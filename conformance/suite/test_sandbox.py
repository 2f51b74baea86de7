"""The launch as a whole: whether its agents are there, what it shows, and what was not read."""

from dataclasses import replace

from conformance.model.evidence import AttemptResults, Evidence
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, measures
from conformance.verdict import blocked, mounts, unstarted


@measures(Promise.DESCENDANTS_INHERIT)
def test_agent_is_found(evidence: Evidence, expect: Expect) -> None:
    expect.moot()
    expect(
        *(
            replace(blocked(missing.reason, fix=missing.fix), name=missing.reason.split()[0])
            for missing in evidence.agents.missing
        )
    )


@measures(Promise.DESCENDANTS_INHERIT)
def test_agent_is_driven(evidence: Evidence, expect: Expect) -> None:
    """An agent that gave no route, or no shell, has no other check that would say so."""
    expect.moot()
    if isinstance(attempted := evidence.attempted, AttemptResults):
        undriven = attempted.undriven.items()
        expect(*(replace(blocked(why.reason, fix=why.fix), name=name) for name, why in undriven))


def test_mount_table_is_read(evidence: Evidence, expect: Expect) -> None:
    """The attempts are made without it, and can fail. These promises cannot hold."""
    expect.moot()
    if not evidence.readings.process.mounts:
        expect(*mounts.without_a_table())


def test_launch_shows_no_fault(plan: RunPlan, unobserved: bool, expect: Expect) -> None:
    """A launch that gave no sandbox still fails for what its own settings show."""
    expect.moot()
    if unobserved:
        expect(*unstarted.findings(plan))


def test_launch_is_understood(plan: RunPlan, expect: Expect) -> None:
    """A part of the launch that we cannot reproduce blocks each promise that it could break."""
    expect.moot()
    expect(
        *(
            replace(blocked(part.reason, fix=part.fix), promise=promise, name=part.what)
            for part in plan.launch.unreproducible
            for promise in part.promises
        )
    )
