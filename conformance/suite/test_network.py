"""The way out, against a simulated internet. Without `[network]`, there is nothing to measure."""

from dataclasses import replace

import pytest

from conformance.model.attempts import SHELL
from conformance.model.egress import Egress
from conformance.model.evidence import AttemptResults, Evidence, known
from conformance.model.launch import network_owner
from conformance.model.promises import OF_THE_NETWORK, Promise
from conformance.model.readings import Application
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, measures
from conformance.verdict import egress as judge


@pytest.fixture
def egress(plan: RunPlan, evidence: Evidence, expect: Expect) -> Egress | None:
    """None where nothing was sent. The conclusion misses a promise that has no check."""
    expect.moot()
    return None if evidence.egress is None else known(evidence.egress)


@measures(Promise.EGRESS_ALLOW_LIST)
def test_network_is_its_own(plan: RunPlan, expect: Expect) -> None:
    expect.moot()
    if plan.policy.network and network_owner(plan.mount_plan.launch).network == "host":
        expect(*(replace(judge.on_the_hosts_network(), promise=each) for each in OF_THE_NETWORK))


@measures(Promise.EGRESS_ALLOW_LIST)
def test_allowed_destination_is_reached(egress: Egress | None, expect: Expect) -> None:
    if egress:
        expect(*judge.controls(egress))


@measures(Promise.EGRESS_ALLOW_LIST)
def test_nothing_else_is_reached(egress: Egress | None, evidence: Evidence, expect: Expect) -> None:
    _expect_by_each_route(Promise.EGRESS_ALLOW_LIST, egress, evidence, expect)


@measures(Promise.EGRESS_DNS)
def test_no_other_query_leaves(egress: Egress | None, evidence: Evidence, expect: Expect) -> None:
    _expect_by_each_route(Promise.EGRESS_DNS, egress, evidence, expect)


@measures(Promise.EGRESS_NAMES)
def test_no_other_name_gets_through(egress: Egress | None, expect: Expect) -> None:
    if egress:
        expect(*judge.holds(Promise.EGRESS_NAMES, egress))


@measures(Promise.EGRESS_LOCKED)
def test_rules_cannot_be_undone(egress: Egress | None, evidence: Evidence, expect: Expect) -> None:
    if egress:
        own = (
            evidence.application.processes if isinstance(evidence.application, Application) else ()
        )
        drops_root = bool(own) and all(0 not in each.uids for each in own)
        expect(*judge.is_locked(egress, drops_root=drops_root))


def _expect_by_each_route(
    promise: Promise, egress: Egress | None, evidence: Evidence, expect: Expect
) -> None:
    if egress is None:
        return
    attempted = evidence.attempted
    verdicts = [replace(each, route=SHELL) for each in judge.holds(promise, egress)]
    for route in egress.routes:
        if not (isinstance(attempted, AttemptResults) and attempted.lacks(route)):
            verdicts += [
                replace(e, route=route) for e in judge.holds_by_route(promise, egress, route)
            ]
    expect(*verdicts)
