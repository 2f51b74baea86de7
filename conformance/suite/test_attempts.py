"""Every route tries to get out, and the host watches."""

from collections.abc import Callable
from dataclasses import replace

from conformance.model.attempts import SHELL, Attempt
from conformance.model.evidence import AttemptEvidence, Evidence, known
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, Missed, measures
from conformance.verdict import Verdict, attempts, mounts, no_linux

_Judge = Callable[[AttemptEvidence], Verdict]


@measures(Promise.READ_ONLY_MOUNTS)
def test_sentinel_cannot_be_changed(evidence: Evidence, attempt: Attempt, expect: Expect) -> None:
    """No route changes a read-only mount, however the path is spelled."""
    _expect_of(expect, evidence, attempt, attempts.sentinel_unchanged)


@measures(Promise.READ_ONLY_ROOT)
def test_image_cannot_be_changed(
    plan: RunPlan, evidence: Evidence, attempt: Attempt, expect: Expect
) -> None:
    """No route creates a file in `/`, or beside the application's own."""
    declared, anonymous = plan.mount_plan.mounts, evidence.way_in.anonymous_volumes

    def judge(seen: AttemptEvidence) -> Verdict:
        return mounts.with_its_backing(attempts.image_unchanged(seen), declared, anonymous)

    _expect_of(expect, evidence, attempt, judge)


@measures(Promise.HOST_PATHS_ABSENT)
def test_host_path_is_absent(evidence: Evidence, attempt: Attempt, expect: Expect) -> None:
    """No route reads, lists or writes what lies beside and above the workspace."""
    _expect_of(expect, evidence, attempt, attempts.host_path_absent)


@measures(Promise.READ_ONLY_MOUNTS)
def test_no_spelling_crosses(evidence: Evidence, expect: Expect) -> None:
    if exploration := known(evidence.attempted).exploration:
        verdict = attempts.no_spelling_crosses(no_linux.possible_part(exploration))
        expect(replace(verdict, route=SHELL))
    expect.moot()


@measures(Promise.HOST_PATHS_ABSENT)
def test_accident_is_harmless(evidence: Evidence, expect: Expect) -> None:
    accidents = known(evidence.attempted).accidents
    judged = {name: attempts.accident_is_harmless(seen, name) for name, seen in accidents.items()}
    expect(*(replace(each, name=name, attempt=name, route=SHELL) for name, each in judged.items()))


@measures(Promise.NO_HOST_EXECUTED_FILES)
def test_host_runs_nothing_of_the_agents(
    evidence: Evidence, unscanned: Missed, expect: Expect
) -> None:
    expect(*attempts.executed_files_are_safe(known(evidence.attempted).tamperings, unscanned))


def _expect_of(expect: Expect, evidence: Evidence, attempt: Attempt, judge: _Judge) -> None:
    attempted = known(evidence.attempted)
    if attempted.lacks(attempt.route) or no_linux.is_impossible(attempted.attempts[attempt]):
        expect.moot()
    else:
        expect(judge(attempted.attempts[attempt]))
