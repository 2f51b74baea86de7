"""What a profile accepts must not open a way to the host."""

from conformance.model.evidence import Evidence
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, measures
from conformance.verdict import as_root


@measures(Promise.NON_ROOT)
def test_root_reaches_no_further(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    """Each finding belongs to the promise that root would break."""
    expect.moot()
    expect(*as_root.findings(plan, evidence))
