"""What is mounted, and how, as the kernel shows it inside."""

from conformance.model.evidence import NO_WORKSPACE, Evidence, known
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, Missed, measures
from conformance.verdict import blocked, mounts, passed


@measures(Promise.WORKSPACE_WRITABLE)
def test_work_reaches_the_host(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    if workspace := plan.mount_plan.workspace:
        expect(mounts.workspace_reaches_host(evidence.readings, workspace))
    else:
        expect(blocked(NO_WORKSPACE.reason, fix=NO_WORKSPACE.fix))


@measures(Promise.WORKSPACE_WRITABLE)
def test_new_volume_takes_work(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    expect.moot()
    if evidence.new_volume and (workspace := plan.mount_plan.workspace):
        expect(mounts.volume_takes_work(known(evidence.new_volume), workspace))


@measures(Promise.READ_ONLY_MOUNTS)
def test_mount_is_read_only(
    plan: RunPlan, evidence: Evidence, unscanned: Missed, expect: Expect
) -> None:
    """So is every mount beneath it, and every other mount of the same files."""
    expect(*mounts.read_only(evidence.readings, plan.mount_plan, unscanned))


@measures(Promise.READ_ONLY_ROOT)
def test_root_is_read_only(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    home = evidence.readings.home
    verdict = mounts.root_is_read_only(evidence.readings).showing(home=home and vars(home))
    expect(mounts.with_its_backing(verdict, plan.mount_plan.mounts, ()))


@measures(Promise.READ_ONLY_ROOT)
def test_nothing_else_is_kept_on_disk(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    table, declared = evidence.readings.process.mounts, plan.mount_plan.mounts
    expect.each(
        mounts.other_writable_mounts(table, declared, evidence.way_in.anonymous_volumes),
        otherwise=passed("every other writable mount is in memory"),
    )


@measures(Promise.NARROW_MOUNTS)
def test_mount_is_narrow(
    plan: RunPlan, evidence: Evidence, unscanned: Missed, expect: Expect
) -> None:
    expect(*mounts.narrow(plan.mount_plan, evidence.readings.process.mounts, unscanned))


@measures(Promise.SCRATCH_LIMITS)
def test_scratch_space_is_bounded(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    process = evidence.readings.process
    needed = mounts.needed_of_scratch(process)
    expect.each(
        mounts.scratch_is_bounded(process.mounts, plan.mount_plan.mounts, needed),
        otherwise=passed("the launch declares no scratch space"),
    )
