"""System paths, the filter, the terminal, memory and security modules."""

import json
from dataclasses import replace

import pytest

from conformance.launch.seccomp import profile_of
from conformance.model.routes import OnTerminal
from conformance.model.run_plan import DANGEROUS, UNLISTED, Profile
from conformance.verdict import kernel
from tests.judges.samples import (
    CUT_SHORT,
    KERNEL,
    MAIN,
    OBSTACLE,
    mounted,
    outcomes,
    run_plan,
    whole,
)

BARE = (mounted("/proc", "proc"), mounted("/sys", "sysfs", "ro"))


@pytest.mark.parametrize(
    ("mounts", "container", "expected"),
    [
        (MAIN.mounts, True, {"": "passed"}),
        (BARE, True, {"/proc/keys": "failed", "/proc/sys": "failed"}),
        (BARE, False, {"": "passed"}),
        ((*BARE, mounted("/sys/fs/cgroup", "tmpfs")), False, {"": "passed"}),
        ((*BARE, mounted("/sys/fs/cgroup", "cgroup2")), False, {"/sys/fs/cgroup": "failed"}),
        ((), False, {"": "blocked"}),
    ],
)
def test_system_paths(mounts, container, expected):
    process = replace(MAIN, mounts=mounts)
    assert (
        outcomes(kernel.system_paths_are_masked(KERNEL, process, container=container)) == expected
    )


@pytest.mark.parametrize(
    ("refused", "profile", "container", "expected"),
    [
        (whole(*DANGEROUS), Profile(True, ()), True, "passed"),
        (whole(*UNLISTED), None, False, "passed"),
        (whole(*UNLISTED), Profile(True, UNLISTED), True, "failed"),
        (whole("unshare"), None, False, "failed"),
        (whole(), Profile(False, (*DANGEROUS, *UNLISTED)), True, "failed"),
        (CUT_SHORT, Profile(False, UNLISTED), True, "passed"),
        (CUT_SHORT, Profile(True, ()), True, "failed"),
        (CUT_SHORT, OBSTACLE, True, "blocked"),
        (CUT_SHORT, None, True, "passed"),
        (CUT_SHORT, None, False, "blocked"),
    ],
)
def test_a_filter_is_judged_by_what_it_refuses(refused, profile, container, expected):
    assert kernel.filter_refuses(refused, profile, container=container).status == expected


@pytest.mark.parametrize(
    ("default", "rule", "expected"),
    [
        ("ALLOW", {"names": ["bpf"], "action": "SCMP_ACT_ERRNO"}, Profile(True, ("bpf",))),
        ("LOG", {"name": "keyctl", "action": "SCMP_ACT_KILL"}, Profile(True, ("keyctl",))),
        ("ERRNO", {"names": DANGEROUS, "action": "SCMP_ACT_ALLOW"}, Profile(False, UNLISTED)),
        (
            "ERRNO",
            {"names": DANGEROUS, "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_BPF"]}},
            Profile(False, (*DANGEROUS, *UNLISTED)),
        ),
    ],
)
def test_a_profile_is_read(tmp_path, default, rule, expected):
    file = tmp_path / "profile.json"
    file.write_text(
        "\ufeff" + json.dumps({"defaultAction": f"SCMP_ACT_{default}", "syscalls": [rule]})
    )
    assert profile_of(run_plan(f"--security-opt seccomp={file}").launch, "") == expected
    assert profile_of(run_plan().launch, str(file)) == expected


@pytest.mark.parametrize(
    ("seen", "refused", "shares", "expected"),
    [
        (OnTerminal(True, False, True), whole(), False, "passed"),
        (OnTerminal(True, True, False), whole(), False, "passed"),
        (OnTerminal(True, True, False), whole(), True, "failed"),
        (OnTerminal(True, True, True), whole(), False, "failed"),
        (OnTerminal(True, True, True), CUT_SHORT, False, "failed"),
        (OnTerminal(True, True, True), whole("TIOCSTI"), False, "passed"),
        (OnTerminal(False, False, False), whole(), False, "blocked"),
        (None, whole(), False, "blocked"),
    ],
)
def test_the_terminal(seen, refused, shares, expected):
    assert kernel.terminal_is_private(seen, refused, shares_processes=shares).status == expected


def test_memory_goes_by_the_kernel_and_not_by_the_flag():
    asking = run_plan("--memory 1g").launch
    assert "accepted and ignored" in kernel.memory_is_limited(whole(), asking).cause
    assert kernel.memory_is_limited(CUT_SHORT, asking).status == "blocked"
    assert "1,024 MB" in kernel.memory_is_limited(whole(2**30, 2**31), run_plan().launch).reason


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("apparmor:unconfined", {"apparmor": "failed"}),
        ("label=type:spc_t", {"selinux": "failed"}),
        ("apparmor=my-profile", {"": "passed"}),
        ("label=level:s0:c1", {"": "passed"}),
    ],
)
def test_security_modules(option, expected):
    launch = run_plan(f"--security-opt {option}").launch
    assert outcomes(kernel.module_stays_on(launch, whole())) == expected
