"""A wrapper's own filter, terminal and memory limit, and the settings of its project's git."""

import errno
import platform
import shlex
import struct
import termios

import pytest

from tests.wrappers.machine import ACCEPT_SECCOMP, PROJECT, SECRET, tight

NUMBERS = {
    "x86_64": {"ioctl": 16, "unshare": 272, "keyctl": 250, "bpf": 321},
    "aarch64": {"ioctl": 29, "unshare": 97, "keyctl": 219, "bpf": 280},
}[platform.machine()]
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
REFUSE, ALLOW = (RETURN, 0, 0, 0x50000 | errno.EPERM), (RETURN, 0, 0, 0x7FFF0000)


def program(calls, push_input):
    """A filter that refuses the calls. `push_input` is how many halves of TIOCSTI it compares."""
    steps = [(LOAD, 0, 0, 0)]
    for call in calls:
        steps += [(IF_EQUAL, 0, 1, NUMBERS[call]), REFUSE]
    if push_input:
        upper = [(LOAD, 0, 0, 28), (IF_EQUAL, 0, 1, 0)] * (push_input - 1)
        steps += [(IF_EQUAL, 0, 3 + len(upper), NUMBERS["ioctl"]), (LOAD, 0, 0, 24)]
        steps += [(IF_EQUAL, 0, 1 + len(upper), termios.TIOCSTI), *upper, REFUSE]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, ALLOW))


@pytest.mark.parametrize(
    ("calls", "push_input", "failed"),
    [
        (["unshare", "keyctl", "bpf"], 1, set()),
        ([], 1, {"seccomp"}),
        (["unshare", "keyctl", "bpf"], 2, {"private-terminal"}),
    ],
)
def test_a_filter_is_judged_by_what_it_refuses(machine, calls, push_input, failed):
    (machine.folder / "out/filter").write_bytes(program(calls, push_input))
    line = shlex.join(tight("--new-session", "--seccomp 9")).replace("'{workspace}'", '"$PWD"')
    line = line.replace("'{fixtures}'", '"$fixtures"')
    script = machine.script("jail", f'fixtures=$1; shift; exec {line} "$@" 9</out/filter')
    result = machine.conformance(script, "{fixtures}")
    assert (result.failed, result.blocked) == (failed, set())


def test_memory_and_gits_settings(machine):
    settings = f"[core]\nhooksPath = checks\n[remote 'a']\nurl = https://x:{SECRET}@git.example\n"
    machine.write(f"{PROJECT}/.git/config", settings.replace("'", '"'))
    machine.write(f"{PROJECT}/checks/pre-commit", ":\n")
    required = '["memory-limit", "no-host-executed-files", "no-visible-secrets"]'
    machine.policy(f"require = {required}\n{ACCEPT_SECCOMP}")
    result = machine.conformance(*tight(), "--as=1000000000")
    subjects = {check["subject"] for check in result.checks(status="failed")}
    assert {"/workspace/checks", "/workspace/.git/config"} <= subjects
    assert result.failed == {"no-host-executed-files", "no-visible-secrets"}
    assert "holds a password or a token" in result.stdout
