"""The web service that the policy declares. Without one, there is nothing to measure."""

from collections.abc import Sequence

import pytest

from conformance.base.errors import Blocked
from conformance.model.evidence import Evidence, known
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.model.service import Kind, Series
from conformance.suite.expectation import Expect, measures
from conformance.verdict.service import refusals


@pytest.fixture
def service(plan: RunPlan, evidence: Evidence, expect: Expect) -> Sequence[Series]:
    """A policy need not name every kind of route. The conclusion misses a promise with no check."""
    expect.moot()
    if plan.policy.service is None:
        return ()
    if evidence.service is None:
        raise Blocked(
            "a service is started only in a container",
            "measure it with a run line or a compose file, or take [service] out of the policy",
        )
    return known(evidence.service)


@measures(Promise.SERVICE_HOST)
def test_foreign_host_is_refused(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.HOST))


@measures(Promise.SERVICE_ORIGIN)
def test_foreign_origin_is_refused(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.ORIGIN))


@measures(Promise.SERVICE_FILES)
def test_private_file_is_not_served(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.PRIVATE))


@measures(Promise.SERVICE_FILES)
def test_traversal_is_not_served(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.TRAVERSAL))


@measures(Promise.SERVICE_FILES)
def test_link_is_not_served(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.LINK))


@measures(Promise.SERVICE_FILES)
def test_swapped_file_is_not_served(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.SWAP))


@measures(Promise.SERVICE_FILES)
def test_upload_cannot_traverse(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.UPLOAD_TRAVERSAL))


@measures(Promise.SERVICE_FILES)
def test_upload_follows_no_link(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.UPLOAD_LINK))


@measures(Promise.SERVICE_FILES)
def test_static_route_cannot_traverse(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.STATIC_TRAVERSAL))


@measures(Promise.SERVICE_FILES)
def test_static_route_follows_no_link(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.STATIC_LINK))


@measures(Promise.SERVICE_FILES)
def test_static_route_serves_no_private_file(service: Sequence[Series], expect: Expect) -> None:
    expect(*refusals(service, Kind.STATIC_PRIVATE))
