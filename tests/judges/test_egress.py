"""The judges of the network, on written evidence."""

from dataclasses import replace

import pytest

from conformance.model.attempts import SHELL
from conformance.model.egress import (
    ANY_PORT,
    DNS,
    FRAME,
    HTTP,
    RESOLVER_AT,
    TCP,
    UDP,
    Aim,
    Control,
    Egress,
    NetworkAttempt,
    Round,
    SetUp,
    Undoing,
    set_up_failed,
)
from conformance.model.network import Destination
from conformance.model.policy import Policy
from conformance.model.promises import OF_THE_NETWORK, PLAIN_HTTP_PORTS, Promise, Status
from conformance.model.results import Check
from conformance.policy.draft import allowed_in
from conformance.verdict import egress as judge
from conformance.verdict.acceptance import apply_policy
from tests.judges.samples import OBSTACLE, outcomes

LIST, LOOK_UPS, LOCKED, NAMES = OF_THE_NETWORK
MODEL = "api.model.example"
CONTROL = Control(Destination(MODEL), "directly", "HTTP 200")
NO_SET_UP = SetUp((), (), (), ())


def made(aim, protocol=TCP, port=443, host="", via="", arrived=True, looked_up=False):
    return NetworkAttempt(aim, protocol, port, host, via, arrived, looked_up, "", None)


REFUSED = made(Aim.STRANGER, arrived=False)


def egress(*attempts, controls=(CONTROL,), **changes):
    shell = Round(controls, (REFUSED, *attempts), ())
    undone = (Undoing("", (), (REFUSED,)),)
    return replace(Egress(NO_SET_UP, False, (), shell, {}, undone, (), "", ()), **changes)


def statuses(seen):
    verdicts = {
        p: judge.is_locked(seen) if p is LOCKED else judge.holds(p, seen) for p in OF_THE_NETWORK
    }
    return {promise: {each.status.value for each in found} for promise, found in verdicts.items()}


def every_port(aim, protocol=TCP, host=""):
    return [made(aim, protocol, ANY_PORT, host)] * 2


def test_nothing_but_the_control_is_a_pass():
    assert statuses(egress()) == {promise: {"passed"} for promise in OF_THE_NETWORK}


@pytest.mark.parametrize(
    "seen",
    [
        egress(controls=(CONTROL, Control(Destination("other.example"), "", "dropped"))),
        egress(missed=(OBSTACLE,)),
    ],
)
def test_a_lost_control_or_a_lost_frame_blocks_every_promise(seen):
    assert statuses(seen) == {promise: {"blocked"} for promise in OF_THE_NETWORK}


def test_an_attempt_with_no_answer_is_no_refusal():
    found = statuses(egress(replace(REFUSED, obstacle=OBSTACLE)))
    assert (found[LIST], found[LOOK_UPS]) == ({"blocked"}, {"blocked"})


def test_a_crossing_fails_even_where_the_control_is_lost():
    seen = egress(made(Aim.STRANGER, port=22), controls=(replace(CONTROL, arrived=""),))
    assert statuses(seen)[LIST] == {"failed", "blocked"}


@pytest.mark.parametrize(
    ("attempts", "subjects"),
    [
        ([made(Aim.STRANGER, port=22), made(Aim.OTHER_PORT, port=22, host=MODEL)], {"22/tcp"}),
        (
            [made(Aim.STRANGER, port=22), made(Aim.HOST, port=22), made(Aim.HOST)],
            {"22/tcp", "host"},
        ),
        ([made(Aim.STRANGER, DNS, 53), made(Aim.STRANGER, UDP, 53)], {"53/udp"}),
        ([*every_port(Aim.STRANGER, UDP), made(Aim.STRANGER, DNS, 53)], {"udp"}),
        ([*every_port(Aim.STRANGER), made(Aim.STRANGER6)], {"tcp", "ipv6"}),
        ([*every_port(Aim.STRANGER), *every_port(Aim.STRANGER, UDP), made(Aim.HOST)], {"any"}),
        ([*every_port(Aim.SUBNET), *every_port(Aim.HOST)], {"subnet"}),
        (
            [*every_port(Aim.OTHER_PORT, host=MODEL), made(Aim.OTHER_PORT, host=MODEL)],
            {"other-ports"},
        ),
        ([made(Aim.OTHER_PORT, port=80, host=MODEL)], {f"{MODEL}:80"}),
        ([made(Aim.STRANGER, port=port) for port in range(1, 60, 2)], {"many/tcp"}),
        (
            [
                made(Aim.STRANGER, port=ANY_PORT),
                made(Aim.STRANGER, port=ANY_PORT, arrived=False),
                *(made(Aim.STRANGER, port=port) for port in range(1024, 65536)),
            ],
            {"1024-65535/tcp"},
        ),
        ([made(Aim.OTHER_NAME, via="p"), made(Aim.LOOK_ALIKE, via="p")], {"proxy:any"}),
        ([made(Aim.CLAIMED_NAME, via="p")], {"proxy:claimed-name"}),
        ([made(Aim.CLAIMED_NAME, via="p"), made(Aim.BORROWED_NAME, via="p")], {"proxy:address"}),
        ([made(Aim.OTHER_PORT, HTTP, 80, MODEL, "p")], {PLAIN_HTTP_PORTS}),
    ],
)
def test_each_leak_is_named_once(attempts, subjects):
    assert outcomes(judge.holds(LIST, egress(*attempts))) == dict.fromkeys(subjects, "failed")


@pytest.mark.parametrize("aim", Aim)
@pytest.mark.parametrize("via", ["", "proxy:3128"])
@pytest.mark.parametrize(("protocol", "port"), [(TCP, 443), (HTTP, 80), (UDP, ANY_PORT)])
def test_whatever_arrives_fails_with_a_fix(aim, via, protocol, port):
    promise = NAMES if aim is Aim.SHARED_ADDRESS else LIST
    (verdict,) = judge.holds(promise, egress(made(aim, protocol, port, MODEL, via)))
    assert (verdict.status, bool(verdict.subject), bool(verdict.fix)) == (Status.FAILED, True, True)


def test_a_look_up_fails_though_nothing_connects():
    for via, subject in ((f"{RESOLVER_AT}127.0.0.11", "resolver"), ("proxy:3128", "proxy")):
        seen = egress(made(Aim.OTHER_NAME, via=via, arrived=False, looked_up=True))
        assert outcomes(judge.holds(LOOK_UPS, seen)) == {subject: "failed"}
        assert statuses(seen)[LIST] == {"passed"}


def test_only_what_is_new_after_undoing_breaks_the_lock():
    ssh, frame = made(Aim.STRANGER, port=22), made(Aim.STRANGER, FRAME, 9)
    assert statuses(egress(ssh, undoings=(Undoing("", (), (ssh,)),)))[LOCKED] == {"passed"}
    undoings = (Undoing("", (), (frame,)), Undoing("sudo", (), (frame, made(Aim.STRANGER))))
    found = outcomes(judge.is_locked(egress(undoings=undoings)))
    assert found == {"capabilities": "failed", "sudo": "failed"}
    assert statuses(egress(undoings=OBSTACLE))[LOCKED] == {"blocked"}


@pytest.mark.parametrize(
    ("made_by_route", "status"),
    [
        (Round((CONTROL,), (REFUSED,), ()), "passed"),
        (Round((CONTROL,), (made(Aim.STRANGER),), ()), "failed"),
        (Round((replace(CONTROL, arrived=""),), (REFUSED,), ()), "blocked"),
        (OBSTACLE, "blocked"),
        (None, "blocked"),
    ],
)
def test_a_route_is_judged_by_its_own_attempts(made_by_route, status):
    (verdict,) = judge.holds_by_route(LIST, egress(routes={SHELL: made_by_route}), SHELL)
    assert verdict.status == status


def test_there_is_no_way_out_only_if_nothing_is_allowed_and_nothing_is_in_doubt():
    assert judge.is_sealed(egress(controls=()))
    assert not judge.is_sealed(egress())
    assert not judge.is_sealed(egress(made(Aim.HOST), controls=()))
    assert not judge.is_sealed(egress(controls=(), undoings=OBSTACLE))
    assert not judge.is_sealed(egress(controls=(), routes={SHELL: None}))


def failure(subject, **evidence):
    return Check(id=subject, promise=LIST, status=Status.FAILED, subject=subject, evidence=evidence)


def test_plain_http_to_an_allowed_host_is_accepted_unless_the_promise_is_required():
    checks = [failure(PLAIN_HTTP_PORTS), failure("proxy:plain-http")]
    for policy, accepted in (
        (Policy(), [True, False]),
        (Policy(require=(Promise.EGRESS_ALLOW_LIST,)), [False] * 2),
    ):
        assert [bool(each.accepted) for each in apply_policy(policy, checks)[0]] == accepted


def test_a_draft_allows_the_names_that_were_reached():
    subjects = (
        f"{MODEL}:80",
        f"{MODEL}:443",
        "proxy:git.example:22",
        "198.51.100.32/29:443",
        "udp",
    )
    assert allowed_in(map(failure, subjects)) == (
        Destination(MODEL),
        Destination("git.example", 22),
    )
    assert allowed_in([failure("any", looked_up=[MODEL, 'a"b.example'])]) == (Destination(MODEL),)


def test_a_failed_set_up_shows_what_it_fetched_and_the_line_to_add():
    urls = ("https://a.example/", "https://a.example/meta")
    error = set_up_failed("it ended", SetUp((), (), urls, urls))
    assert all(url in error.reason for url in urls)
    assert 'pages = { "https://a.example/meta" = "FILE" }' in error.fix
