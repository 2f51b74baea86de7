"""A run's status comes from its checks and its policy alone, and a gap in them is never green."""

from dataclasses import replace

import pytest

from conformance.base.errors import Obstacle
from conformance.model.launch import Unreproducible
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Judged
from conformance.verdict.conclusion import conclude
from tests.judges.samples import run_plan

PLAN = run_plan()
SOUND = tuple(
    Check(id=each, promise=each, status=Status.PASSED)
    for each in Promise
    if not each.startswith("service-")
)
WHOLE = Judged(SOUND, PLAN.header, lost=False, trouble="")
FULL = Obstacle("no space is left", "make room")


def test_whole_and_sound_results_pass():
    assert conclude(PLAN, WHOLE, None).status is Status.PASSED


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"lost": True, "trouble": "a worker crashed"}, "no result: a worker crashed"),
        ({"header": None}, "no result: the suite stopped"),
        ({"checks": SOUND[1:]}, "not measured: no-host-sockets"),
    ],
)
def test_a_gap_in_the_results_blocks(change, reason):
    run = conclude(PLAN, replace(WHOLE, **change), None)
    assert (run.status, run.reason[-len(reason) :]) == (Status.BLOCKED, reason)


@pytest.mark.parametrize(("is_excused", "status"), [(False, Status.FAILED), (True, Status.BLOCKED)])
def test_a_failure_stands_unless_a_missing_part_may_be_its_cause(is_excused, status):
    promises = (SOUND[0].promise,)
    part = Unreproducible("a job", "it did not run", "run it", promises, promises * is_excused)
    plan = replace(PLAN, launch=replace(PLAN.launch, unreproducible=(part,)))
    failing = replace(WHOLE, checks=(replace(SOUND[0], status=Status.FAILED), *SOUND[1:]))
    assert conclude(plan, WHOLE, None).status is Status.BLOCKED
    assert conclude(plan, failing, None).status is status


def test_a_failure_with_no_room_left_is_blocked():
    failing = replace(WHOLE, checks=(replace(SOUND[0], status=Status.FAILED), *SOUND[1:]))
    assert conclude(PLAN, failing, None).status is Status.FAILED
    run = conclude(PLAN, failing, FULL)
    assert (run.status, run.reason) == (Status.BLOCKED, FULL.reason)


def test_a_start_that_failed_with_no_room_left_names_that_cause():
    unstarted = replace(WHOLE, header=replace(PLAN.header, reason="`podman create` failed"))
    assert conclude(PLAN, unstarted, FULL).reason == FULL.reason


def test_a_stand_ins_path_gets_its_placeholder():
    check = replace(SOUND[0], id="a:/stand-in/home/.ssh", subject="/stand-in/home/.ssh")
    plan = replace(PLAN, placeholders={"/stand-in/home": "{home}"})
    first, *_ = conclude(plan, replace(WHOLE, checks=(check, *SOUND[1:])), None).checks
    assert (first.id, first.subject) == ("a:{home}/.ssh", "{home}/.ssh")
