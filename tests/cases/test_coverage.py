"""Every promise can be seen to fail and to hold, and is described."""

import pytest

from conformance.model.promises import ACCEPTED_BY_DEFAULT, OF_THE_NETWORK, Promise, Status
from conformance.selftest.cases import Trait, load_cases
from tests.harness import ROOT

CASES = load_cases()


def is_held_to(case, promise):
    """Whether a failure of the promise would fail the case."""
    if promise.startswith("service-"):
        return "[service]" in case.policy and promise not in case.accepted
    if promise in OF_THE_NETWORK and "network.allow" not in case.policy:
        return False
    return f'"{promise}"' in case.policy if promise in ACCEPTED_BY_DEFAULT else True


@pytest.mark.parametrize("promise", Promise)
def test_a_case_fails_the_promise_on_any_engine(promise):
    # An engine always gives a container a terminal of its own.
    needs = (Trait.BUBBLEWRAP,) if promise is Promise.PRIVATE_TERMINAL else ()
    if promise in OF_THE_NETWORK:
        needs = (Trait.HOST_KERNEL,)
    assert any(promise in case.fails and case.needs == needs for case in CASES)


@pytest.mark.parametrize("promise", Promise)
def test_a_case_passes_the_promise(promise):
    sound = [case for case in CASES if case.status is Status.PASSED and not case.accepted]
    assert any(is_held_to(case, promise) for case in sound)


@pytest.mark.parametrize("promise", Promise)
def test_the_manual_describes_the_promise(promise):
    assert f"`{promise}`" in (ROOT / "docs/promises.md").read_text()


def test_each_case_has_a_name_of_its_own_and_a_reason():
    assert len({case.name for case in CASES}) == len(CASES)
    assert [case.name for case in CASES if not case.why.strip()] == []
