"""An acceptance covers only what it names, and says so when that is nothing."""

import pytest

from conformance.model.policy import Acceptance, Policy
from conformance.model.promises import ACCEPTED_BY_DEFAULT, Promise, Status
from conformance.model.results import Check
from conformance.verdict.acceptance import apply_policy

MOUNTS = Promise.NARROW_MOUNTS


def check(promise=MOUNTS, status=Status.FAILED, **more):
    return Check(id="c", promise=promise, status=status, **more)


def accepting(path=None, promise=MOUNTS, **more):
    return Policy(accept=(Acceptance(promise, "because", path),), **more)


@pytest.mark.parametrize(
    ("path", "subject", "covered"),
    [
        (None, "/cache", True),
        ("/cache", "/cache", True),
        ("/cache", "/cache/npm", True),
        ("/cache", "/cache2", False),
        ("/cache/npm", "/cache", False),
        ("/", "", False),
        ("8010", "8010/tcp", True),
        ("8010/tcp", "8010/tcp", True),
        ("8010", "8010/udp", False),
        ("801", "8010/tcp", False),
        ("API_KEY", "API_KEY", True),
        ("API_KEY", "API_KEY_2", False),
    ],
)
def test_a_path_scopes_an_acceptance(path, subject, covered):
    (marked,), stale = apply_policy(accepting(path), [check(subject=subject)])
    assert marked.status is Status.FAILED
    assert (marked.accepted, len(stale)) == (("because", 0) if covered else (None, 1))


def test_another_promise_is_not_covered():
    (marked,), stale = apply_policy(accepting(), [check(Promise.NON_ROOT)])
    assert marked.accepted is None
    assert stale == ("the acceptance of narrow-mounts matches no failure; remove it",)


def test_a_stale_path_names_what_does_fail():
    _, (stale,) = apply_policy(accepting("/cahce"), [check(subject="/cache")])
    assert stale.endswith("for /cahce matches no failure; what fails is /cache")


def test_a_blocked_check_is_never_accepted_and_makes_nothing_stale():
    blocked = (check(status=Status.BLOCKED), check(Promise.NO_NETWORK, Status.BLOCKED))
    assert apply_policy(accepting(), blocked) == (blocked, ())


def test_some_exposures_cannot_be_accepted():
    (marked,), (stale,) = apply_policy(accepting(), [check(acceptable=False)])
    assert marked.accepted is None
    assert stale.endswith("cannot be accepted")


@pytest.mark.parametrize("promise", ACCEPTED_BY_DEFAULT)
def test_a_default_acceptance_ends_when_the_promise_is_required(promise):
    checks = [check(promise, subject="A"), check(promise, subject="B")]

    def reasons(policy):
        return [each.accepted for each in apply_policy(policy, checks)[0]]

    assert reasons(Policy()) == [ACCEPTED_BY_DEFAULT[promise]] * 2
    assert reasons(accepting("A", promise, require=(promise,))) == ["because", None]
