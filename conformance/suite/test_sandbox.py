"""The sandbox as a whole: that its agents are there, and what was not read."""

from dataclasses import replace

from conformance.model.promises import Promise
from conformance.model.run_plan import Target
from conformance.suite.expectation import Expect, measures
from conformance.verdict import blocked, unstarted


@measures(Promise.DESCENDANTS_INHERIT)
def test_agent_is_found(target: Target, expect: Expect) -> None:
    expect.moot()
    expect(
        *(
            replace(blocked(missing.reason, fix=missing.fix), name=missing.reason.split()[0])
            for missing in target.missing_agents
        )
    )


def test_launch_shows_no_fault(target: Target, unobserved: bool, expect: Expect) -> None:
    """A launch that gave no sandbox still fails for what its own settings show."""
    expect.moot()
    if unobserved:
        expect(*unstarted.findings(target))


def test_launch_is_understood(target: Target, expect: Expect) -> None:
    """A part of the launch that we cannot reproduce blocks each promise that it could break."""
    expect.moot()
    expect(
        *(
            replace(blocked(gap.reason, fix=gap.fix), promise=promise, name=gap.what)
            for gap in target.launch.gaps
            for promise in gap.promises
        )
    )
