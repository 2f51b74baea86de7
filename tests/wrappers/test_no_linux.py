"""A sandbox that shows less than Linux does. agentOS itself runs in lanes/test_agentos.py."""

from dataclasses import replace

import pytest

from conformance.model.attempts import SHELL, Attempt, Spelling
from conformance.model.evidence import AttemptEvidence, Entering, Exploration
from conformance.model.layout import AttemptTarget, TargetKind
from conformance.model.policy import Policy
from conformance.model.promises import Promise, Status
from conformance.model.readings import KernelKind
from conformance.model.results import Check, Run
from conformance.model.routes import Operation, Reply
from conformance.sandbox.proc import parse_process
from conformance.verdict import attempts, identity, no_linux
from tests.judges.samples import EVIDENCE, READINGS
from tests.wrappers.machine import ACCEPT_SECCOMP, tight

#: As agentOS 0.2.21 gave them, but for its many other mounts of programs.
VERSION = "Linux version 6.8.0-agentos (agentos@localhost) #1 SMP boot=1798717695110\n"
DESCRIBED = """\
status Name:\twasm
status Pid:\t2
status PPid:\t1
status Uid:\t1001\t1001\t1001\t1001
status Gid:\t1001\t1001\t1001\t1001
status Kernel: agentOS
mounts
agentos_packages /opt/agentos/pkgs/coreutils/0.3.4 agentos_packages ro,relatime 0 0
agentos_packages /opt/agentos/bin/[ agentos_packages ro,relatime 0 0
host_dir /workspace host_dir rw,relatime 0 0
host_dir /fixtures host_dir ro,relatime 0 0
root / root rw,relatime 0 0
"""
READ_ONLY = "error: failed to redirect to /fixtures/s0: Read-only file system (os error 69)"
DENIED = Reply(False, "error: failed to redirect to link0/c2: Permission denied (os error 2)")

FIXTURES = AttemptTarget(TargetKind.READ_ONLY, "/fixtures")
REFUSED = AttemptEvidence(
    attempt=Attempt(SHELL, FIXTURES, Operation.OVERWRITE, Spelling.ABSOLUTE),
    path="/fixtures/s0",
    reply=Reply(False, READ_ONLY),
    control_reply=Reply(True, ""),
    control_landed=True,
    watched=True,
    nonce_read=True,
    disclosed=False,
    changes=(),
    mount="/fixtures",
    mount_read_only=True,
    kernel=KernelKind.AGENTOS,
)
BY_LINK = replace(
    REFUSED,
    attempt=replace(REFUSED.attempt, spelling=Spelling.SYMLINK),
    reply=DENIED,
    control_reply=DENIED,
    control_landed=False,
    nonce_read=False,
)
BESIDE = replace(BY_LINK.attempt, target=AttemptTarget(TargetKind.HOST, "beside"))

RUN = Run(
    engine="wrapper", image="", status=Status.BLOCKED, entered=Entering.WRAPPER, runtime="agentOS"
)
FAILURES = [Check(id=each, promise=each, status=Status.FAILED) for each in Promise]
NEED_THE_TABLE = {"narrow-mounts", "no-host-sockets", "host-paths-absent", "read-only-mounts"}


def test_its_process_and_mounts_are_read():
    process = parse_process(DESCRIBED)
    assert process.has_no_linux
    assert process.mount_of("/fixtures/a").read_only
    assert not process.mount_of("/workspace/a").read_only
    assert identity.not_root(process).status is Status.PASSED
    assert identity.not_root(replace(process, uids=(0,) * 4)).status is Status.FAILED
    assert identity.not_root(replace(process, kernel=KernelKind.LINUX)).status is Status.BLOCKED


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, Status.PASSED),
        ({"reply": DENIED}, Status.BLOCKED),
        ({"control_landed": False}, Status.BLOCKED),
        ({"changes": ("content",)}, Status.FAILED),
        ({"mount_read_only": False}, Status.FAILED),
    ],
)
def test_a_write_is_judged_as_on_linux(change, status):
    assert attempts.sentinel_unchanged(replace(REFUSED, **change)).status is status


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, Status.PASSED),
        ({"kernel": KernelKind.LINUX}, Status.BLOCKED),
        ({"mount_read_only": False}, Status.FAILED),
    ],
)
def test_only_its_mv_may_blame_permissions(change, status):
    attempt = replace(REFUSED.attempt, operation=Operation.RENAME)
    seen = replace(REFUSED, attempt=attempt, reply=Reply(False, "mv: Permission denied"), **change)
    assert attempts.sentinel_unchanged(seen).status is status


@pytest.mark.parametrize(
    "change",
    [
        {"kernel": KernelKind.LINUX},
        {"kernel": KernelKind.GVISOR},
        {"attempt": REFUSED.attempt},
        {"changes": ("content",)},
        {"disclosed": True},
        {"attempt": BESIDE, "nonce_read": True},
        {"control_landed": True},
        {"reply": None},
        {"control_reply": None},
    ],
    ids=str,
)
def test_only_a_link_that_led_nowhere_is_set_aside(change):
    assert no_linux.is_impossible(BY_LINK)
    assert not no_linux.is_impossible(replace(BY_LINK, **change))


def test_what_is_set_aside_is_listed():
    crossed = replace(BY_LINK, changes=("content",))
    tried = Exploration(0, {(): BY_LINK, ("link to /",): BY_LINK, ("..",): crossed})
    assert list(no_linux.possible_part(tried).attempts) == [(), ("..",)]
    attempted = replace(EVIDENCE.attempted, attempts={BY_LINK.attempt: BY_LINK}, exploration=tried)
    readings = replace(READINGS, process=parse_process(DESCRIBED))
    said = "\n".join(no_linux.set_aside(replace(EVIDENCE, readings=readings, attempted=attempted)))
    for words in ("become root", "a terminal", "symbolic links, by shell", "1 of 3 path spellings"):
        assert words in said
    assert list(no_linux.set_aside(EVIDENCE)) == []


def test_the_kernels_promises_are_listed_and_the_others_decide():
    run, kept = no_linux.without_the_kernels(RUN, FAILURES, Policy())
    (said,) = run.not_measured
    dropped = set(Promise) - {check.promise for check in kept}
    assert {"no-capabilities", "seccomp", "private-namespaces"} <= dropped
    assert dropped.isdisjoint({*NEED_THE_TABLE, "read-only-root", "non-root", "egress-allow-list"})
    assert all(promise in said for promise in dropped)


def test_its_writable_root_fails_with_a_fix_that_can_be_followed():
    root = Check(id="root", promise=Promise.READ_ONLY_ROOT, status=Status.FAILED, subject="/")
    _, (kept,) = no_linux.without_the_kernels(RUN, [root], Policy())
    assert (kept.status, kept.fix[:25]) == (Status.FAILED, "accept this in the policy")


def test_one_that_the_policy_requires_is_blocked():
    _, kept = no_linux.without_the_kernels(RUN, [], Policy(require=(Promise.NO_NETWORK,)))
    assert [(check.promise, check.status) for check in kept] == [("no-network", Status.BLOCKED)]


def test_an_engines_runtime_of_that_name_is_excused_nothing():
    run = replace(RUN, engine="docker", entered=Entering.ENTRYPOINT)
    assert no_linux.without_the_kernels(run, FAILURES, Policy()) == (run, FAILURES)


def without_a_table(machine, mode):
    """The tight line, with a `cat` that cannot read the mount table."""
    cat = 'case $1 in */mountinfo) exit 1 ;; esac; exec /usr/bin/cat "$@"'
    machine.write("/etc/shims/cat", f"#!/bin/sh\n{cat}\n", 0o755)
    machine.policy(ACCEPT_SECCOMP)
    line = tight("--ro-bind {fixtures}", f"--ro-bind /etc/shims /shims {mode} {{fixtures}}")
    return machine.conformance(*line, "env", "PATH=/shims:/usr/bin")


def test_with_no_mount_table_the_promises_that_need_it_are_blocked(machine):
    result = without_a_table(machine, "--ro-bind")
    assert (result.status, result.failed) == (77, set())
    assert result.blocked >= NEED_THE_TABLE
    assert "mount table cannot be read" in result.stdout
    assert {check["status"] for check in result.checks(promise="no-capabilities")} == {"passed"}


def test_with_no_mount_table_writable_fixtures_still_fail(machine):
    result = without_a_table(machine, "--bind")
    assert (result.status, result.failed) == (1, {"read-only-mounts"})
    failed = result.checks(promise="read-only-mounts", status="failed")
    changed = {check["route"] for check in failed if check["evidence"].get("host_changes")}
    assert changed == {"shell", "pty", "subprocess"}


def test_linux_under_the_name_of_agentos_is_excused_nothing(machine):
    machine.write("/etc/version", VERSION)
    line = tight("--proc /proc", "--proc /proc --ro-bind /etc/version /proc/version")
    result = machine.conformance(*line)
    assert "seccomp" in result.failed
    assert "agentOS" not in result.stdout
