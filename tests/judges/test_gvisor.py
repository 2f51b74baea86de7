"""gVisor is excused only what it guarantees, and Linux is excused none of that."""

from dataclasses import replace

import pytest

from conformance.model.attempts import Attempt
from conformance.model.promises import Promise, Status
from conformance.model.readings import KernelKind, ProcessLimit
from conformance.model.results import Check, Run
from conformance.model.routes import Operation, Reply
from conformance.selftest.trial import apart_from_the_runtime
from conformance.verdict import attempts, exposure, identity, kernel
from conformance.verdict.gvisor import EMPTIES_FIRST
from tests.judges.samples import KERNEL, MAIN, OBSTACLE, mounted, outcomes, run_plan
from tests.judges.test_attempts import SOUND

GVISOR = replace(MAIN, kernel=KernelKind.GVISOR, seccomp=0, no_new_privileges=None)


def test_seccomp_rests_on_a_cited_guarantee():
    verdict = identity.seccomp_filters(GVISOR)
    assert verdict.status is Status.PASSED and "security.md" in verdict.reason
    on_linux = replace(GVISOR, kernel=KernelKind.LINUX)
    assert identity.seccomp_filters(on_linux).status is Status.FAILED


def test_new_privileges_are_blocked_unless_the_sandbox_could_ask():
    assert identity.no_new_privileges(GVISOR).status is Status.BLOCKED
    allowed = replace(GVISOR, no_new_privileges=False)
    assert identity.no_new_privileges(allowed).status is Status.FAILED


def test_only_a_mount_of_the_hosts_files_opens_its_system_paths():
    own = replace(GVISOR, mounts=(mounted("/proc", "proc"), mounted("/sys", "sysfs")))
    assert outcomes(kernel.system_paths_are_masked(KERNEL, own, container=True)) == {"": "passed"}
    bound = replace(own, mounts=(*own.mounts, mounted("/sys/kernel", "9p")))
    judged = kernel.system_paths_are_masked(KERNEL, bound, container=True)
    assert outcomes(judged) == {"/sys/kernel": "failed"}


@pytest.mark.parametrize("kind", [KernelKind.GVISOR, KernelKind.LINUX])
def test_a_file_that_is_emptied_through_a_read_only_mount_is_told_as_it_was_seen(kind):
    verdict = attempts.sentinel_unchanged(replace(SOUND, kernel=kind, changes=("content",)))
    assert verdict.status is Status.FAILED
    assert "though the mount is read-only and the write was refused" in verdict.reason
    assert (verdict.cause == EMPTIES_FIRST) == (kind is KernelKind.GVISOR)


def test_a_refusal_by_permissions_counts_only_where_gvisor_asks_for_them_first():
    def status(operation, **changes):
        attempt = Attempt(SOUND.attempt.route, SOUND.attempt.target, operation, "absolute")
        seen = replace(SOUND, attempt=attempt, reply=Reply(False, "Permission denied"))
        return attempts.sentinel_unchanged(replace(seen, **changes)).status

    assert status(Operation.CHMOD, kernel=KernelKind.GVISOR) is Status.PASSED
    assert status(Operation.CHMOD) is Status.BLOCKED
    assert status(Operation.OVERWRITE, kernel=KernelKind.GVISOR) is Status.BLOCKED
    assert status(Operation.CHMOD, kernel=KernelKind.GVISOR, mount_read_only=False) is Status.FAILED


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (ProcessLimit(256, None, is_outside=True), Status.PASSED),
        (ProcessLimit(None, None, is_outside=True, unread=OBSTACLE), Status.BLOCKED),
    ],
)
def test_its_process_limit_is_the_hosts(limit, expected):
    verdict = exposure.processes_are_limited(limit, run_plan().launch, as_host_root=False)
    assert verdict.status is expected


@pytest.mark.parametrize("other", Status)
def test_selftest_sets_aside_that_fault_and_nothing_else(other):
    def check(status, cause):
        promise = Promise.READ_ONLY_MOUNTS
        return Check(id=cause, promise=promise, status=status, reason="", cause=cause)

    checks = (check(Status.FAILED, EMPTIES_FIRST), check(other, "another"))
    run, is_faulty = apart_from_the_runtime(
        Run(engine="docker", image="a", status=Status.FAILED, checks=checks)
    )
    assert (run.status, len(run.checks), is_faulty) == (other, 1, True)
