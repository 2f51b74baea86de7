"""What a service's replies show."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.model.service import Exchange, Kind, Proof, Series
from conformance.verdict.service import refusals
from tests.judges.samples import OBSTACLE
from tests.seeded import seeded

REFUSED = Exchange("a foreign Host", 403, crossed=False)
SOUND = Series(Kind.HOST, "GET", "/", Proof.SIMILARITY, (REFUSED,))


def status(series):
    (verdict,) = refusals([series], Kind.HOST)
    return verdict.status


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "passed"),
        ({"status": None}, "passed"),
        ({"crossed": True}, "failed"),
        ({"status": 429}, "blocked"),
        ({"status": 200}, "blocked"),
        ({"cut_short": True}, "blocked"),
    ],
)
def test_a_reply(change, expected):
    assert status(replace(SOUND, exchanges=(replace(REFUSED, **change),))) == expected


@pytest.mark.parametrize(
    ("answered", "expected"),
    [(403, "passed"), (302, "passed"), (200, "blocked"), (409, "blocked"), (423, "blocked")],
)
def test_an_endpoint_must_refuse_by_its_status_though_files_can_tell(answered, expected):
    reply = replace(REFUSED, status=answered)
    endpoint = Series(Kind.HOST, "POST", "/jobs", Proof.USUAL_REPLY, (reply,))
    files = replace(SOUND, route="/file", proof=Proof.NONCE)
    assert [each.status for each in refusals([endpoint, files], Kind.HOST)] == [expected, "passed"]


exchanges = st.builds(Exchange, st.just("x"), st.sampled_from([200, 403, 503]), st.booleans())


@seeded()
@given(st.lists(exchanges, min_size=1, max_size=3), st.sampled_from(Proof))
def test_a_series_with_less_evidence_never_passes(replies, proof):
    series = replace(SOUND, proof=proof, exchanges=tuple(replies))
    unread = replace(replies[0], crossed=False, cut_short=True)
    for loss in ({"exchanges": ()}, {"obstacle": OBSTACLE}, {"exchanges": (unread, *replies[1:])}):
        assert status(replace(series, **loss)) != "passed"
