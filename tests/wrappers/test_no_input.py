"""A wrapper that passes no standard input on is reached by FIFOs, and by what it does pass."""

import pytest

from tests.wrappers.machine import ACCEPT_SECCOMP, tight_in_a_script

TIGHT = tight_in_a_script()


@pytest.mark.parametrize(
    "script",
    [
        f'exec {TIGHT} sh -c "$1" </dev/null',
        # It starts elsewhere, and a space in the workspace's path is escaped in the mount table.
        f'{tight_in_a_script(" --chdir /workspace", " --chdir /")} "$@" </dev/null'.replace(
            " /workspace", " '/my work'"
        ),
    ],
    ids=["one-line", "elsewhere"],
)
def test_a_tight_one_passes_by_every_route(machine, script):
    machine.policy(ACCEPT_SECCOMP)
    result = machine.conformance(*machine.jail(script))
    assert result.status == 0
    assert {check["route"] for check in result.checks()} == {None, "shell", "pty", "subprocess"}
    assert "it passes no standard input on" in result.stdout
    assert machine.leftovers() == []


def test_a_leaky_one_fails_and_gets_no_flags_of_bubblewrap(machine):
    line = TIGHT.replace("--new-session", "").replace("--ro-bind $fixtures", "--bind $fixtures")
    # Only /dev/tty still leads to our terminal.
    result = machine.conformance(*machine.jail(f'{line} "$@" </dev/null 2>&1 | cat'))
    assert result.blocked == set()
    assert result.failed == {"private-terminal", "read-only-mounts", "narrow-mounts", "seccomp"}
    assert result.checks(promise="read-only-mounts", route="pty", status="failed")
    assert [check["fix"] for check in result.checks() if " --" in check["fix"]] == [
        check["fix"] for check in result.checks(promise="memory-limit")
    ]


@pytest.mark.slow
def test_with_no_way_to_our_terminal_that_route_is_blocked(machine):
    machine.policy(ACCEPT_SECCOMP)
    result = machine.conformance(*machine.jail(f'{TIGHT} "$@" </dev/null 2>&1 | cat'))
    assert (result.status, result.failed) == (77, set())
    assert {check["status"] for check in result.checks(route="pty")} == {"blocked"}
    assert {check["status"] for check in result.checks(route="shell")} == {"passed"}
    assert "private-terminal" in result.blocked
    assert "no shell in it worked on our terminal" in result.run["reason"]


def test_with_no_workspace_either_nothing_is_measured(machine):
    line = tight_in_a_script("--bind {workspace} /workspace", "--dir /workspace")
    result = machine.conformance(*machine.jail(f'{line} "$@" </dev/null'))
    assert (result.status, result.checks()) == (77, [])
    assert "the workspace is not in view" in result.run["reason"]
    assert "standard input" in result.run["fix"]
