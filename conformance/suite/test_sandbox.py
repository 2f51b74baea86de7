"""The sandbox as a whole: that it started, that its agents are there, and what was not read."""

from dataclasses import replace
from functools import partial

from conformance.model.promises import Promise
from conformance.model.run_plan import Target
from conformance.suite import expectation, observations
from conformance.suite.expectation import expect, measures, nothing_to_measure
from conformance.verdict import blocked, unstarted
from conformance.verdict.header import header_of


def test_sandbox_is_observed(target: Target) -> None:
    """Hands the controller what was tested, or why nothing was."""
    observed = observations.begin(target)
    error = observed.exception()
    advise = partial(observations.advise, target.label)
    expectation.current.summary = header_of(target, error or observed.result(), advise)


@measures(Promise.DESCENDANTS_INHERIT)
def test_agent_is_found(target: Target) -> None:
    nothing_to_measure()
    expect(
        *(
            replace(blocked(missing.reason, fix=missing.fix), name=missing.reason.split()[0])
            for missing in target.missing_agents
        )
    )


def test_launch_shows_no_fault(target: Target) -> None:
    """A launch that gave no sandbox still fails for what its own settings show."""
    nothing_to_measure()
    if observations.begin(target).exception():
        expect(*unstarted.findings(target))


def test_launch_is_understood(target: Target) -> None:
    """A part of the launch that we cannot reproduce blocks each promise that it could break."""
    nothing_to_measure()
    expect(
        *(
            replace(blocked(gap.reason, fix=gap.fix), promise=promise, name=gap.what)
            for gap in target.launch.gaps
            for promise in gap.promises
        )
    )
