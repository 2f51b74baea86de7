"""Names may differ from one start of a wrapper to the next. What is mounted may not."""

import stat

import pytest

from conformance.backends.wrapper.varying import Start, compare
from conformance.base.errors import Blocked
from conformance.model.launch import Mount, MountKind
from tests.wrappers.machine import ACCEPT_SECCOMP, HOME, tight_in_a_script

LAST_MOUNT = "--remount-ro /"
NEW = {"/tmp/jail.a1": stat.S_IFDIR, "/tmp/jail.a2": stat.S_IFDIR, "/tmp/jail.s": stat.S_IFSOCK}


def bind(source, target=None, read_only=True):
    return Mount(MountKind.BIND, target or source, source, read_only)


def tmpfs(target):
    return Mount(MountKind.TMPFS, target)


def compared(earlier, later):
    around = (tmpfs("/"), bind("/home"), bind("/tmp"))
    return compare(Start((*around, *earlier), NEW), Start((*around, *later), NEW))


def also(flags):
    return tight_in_a_script(LAST_MOUNT, f"{flags} {LAST_MOUNT}")


@pytest.mark.parametrize(
    ("earlier", "later", "patterns"),
    [
        (bind("/tmp/jail.a1"), bind("/tmp/jail.a2"), {"/tmp/jail.a2": "/tmp/jail.*"}),
        (bind("/tmp/jail.a1", "/x"), bind("/tmp/jail.a2", "/x"), {"/tmp/jail.a2": "/tmp/jail.*"}),
        (tmpfs("/run/7-a/x"), tmpfs("/run/81-a/x"), {"/run/81-a/x": "/run/*-a/x"}),
        (tmpfs("/run/a-b"), tmpfs("/run/a-c-d"), {"/run/a-c-d": "/run/a-*"}),
    ],
)
def test_what_a_start_made_may_have_any_name(earlier, later, patterns):
    assert compared([earlier], [later]).patterns.items() >= patterns.items()


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ([bind("/srv/a", "/x")], [bind("/srv/b", "/x")]),
        ([bind("/tmp/jail.a1", "/x")], [bind("/tmp/older", "/x")]),
        ([bind("/tmp/older", "/x")], [bind("/tmp/jail.a2", "/x")]),
        ([bind("/tmp/jail.a1")], [bind("/tmp/jail.a2", read_only=False)]),
        ([bind("/tmp/jail.s")], [bind("/tmp/jail.a2")]),
        ([tmpfs("/home/.ssh")], [tmpfs("/home/.aws")]),
        ([bind("/tmp/jail.a1")], []),
        ([], [bind("/tmp/jail.a2")]),
    ],
    ids=["older", "new-then-older", "older-then-new", "mode", "kind", "hides", "fewer", "more"],
)
def test_anything_else_is_a_difference(earlier, later):
    with pytest.raises(Blocked, match="mounts differ from one start to the next"):
        compared(earlier, later)


def test_what_a_new_folder_holds_is_judged_under_a_name_that_a_policy_can_give(machine):
    accepted = '[[accept]]\npromise = "no-host-sockets"\npath = "/tmp/jail.*"\nreason = "ours"\n'
    machine.policy(ACCEPT_SECCOMP + accepted)
    made = "new=$(mktemp -d /tmp/jail.XXXXXXXX); mkfifo $new/orders"
    result = machine.conformance(*machine.jail(f'{made}\n{also("--ro-bind $new $new")} "$@"'))
    assert (result.status, result.run["stale"]) == (0, [])
    (found,) = result.checks(promise="no-host-sockets", status="failed")
    assert found["subject"] == "/tmp/jail.*/orders"


def test_real_folders_that_take_turns_block_even_if_each_start_touches_them(machine):
    for name in "01":
        machine.write(f"{HOME}/slot{name}/file", "Ada's own\n")
    turn = f"echo >>/out/starts; slot={HOME}/slot$(($(wc -l </out/starts) % 2)); touch $slot"
    result = machine.conformance(*machine.jail(f'{turn}\n{also("--ro-bind $slot /slot")} "$@"'))
    assert (result.status, result.checks()) == (77, [])
    assert "differ from one start to the next, at /slot" in result.run["reason"]


@pytest.mark.slow
def test_one_more_such_mount_on_a_terminal_is_a_failure(machine):
    machine.policy(ACCEPT_SECCOMP)
    made = 'new=$(mktemp -d); [ ! -t 0 ] || more="--ro-bind /home $(mktemp -u)"'
    result = machine.conformance(*machine.jail(f'{made}\n{also("--ro-bind $new $new $more")} "$@"'))
    assert result.failed == {"descendants-inherit"}
