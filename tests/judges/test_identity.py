"""Who a process is, and what it can become."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.model.promises import Status
from conformance.model.readings import Elevation, Mounted
from conformance.verdict import identity
from conformance.verdict.sudo import Rule, rules_without_password
from tests.judges.samples import CUT_SHORT, MAIN, mostly, mounted, outcomes, whole
from tests.seeded import seeded

processes = st.builds(
    replace,
    st.just(MAIN),
    uids=mostly(MAIN.uids, (0,) * 4, (1000, 0, 0, 0)),
    capabilities=mostly(MAIN.capabilities, MAIN.capabilities | {"Prm": 128}, {"Bnd": 1}),
    no_new_privileges=mostly(True, False),
    seccomp=mostly(2, 0),
    namespaces=mostly(MAIN.namespaces, {"mnt": "9", "pid": "2"}),
    mounts=mostly(MAIN.mounts, (Mounted("/", "0:1", "/", "overlay", ("rw",)),)),
)
UNREPORTED = [
    {"uids": ()},
    {"capabilities": {}},
    {"no_new_privileges": None},
    {"seccomp": None},
    {"namespaces": {}},
    {"namespaces": {"pid": "2"}},
    {"mounts": ()},
]


@seeded(200)
@given(processes, st.sampled_from(UNREPORTED))
def test_a_process_with_less_reported_is_no_greener(process, loss):
    for judge in (
        identity.not_root,
        identity.no_capabilities,
        identity.no_new_privileges,
        identity.seccomp_filters,
        lambda each: identity.inherits(each, MAIN, None),
    ):
        poorer = judge(replace(process, **loss))
        assert poorer.status is not Status.PASSED or judge(process).status is Status.PASSED


@pytest.mark.parametrize(
    ("ways", "is_host_root", "expected"),
    [
        (whole(), False, ("passed", "")),
        (whole(), True, ("failed", "")),
        (whole(), None, ("blocked", "")),
        (CUT_SHORT, False, ("blocked", "")),
        (whole("/bin/x is setuid root") + CUT_SHORT, False, ("failed", "")),
        (whole("sudo needs no password"), False, ("failed", "ALL")),
        (whole("sudo needs no password", "/etc/passwd is writable"), False, ("failed", "")),
    ],
)
def test_becoming_root(ways, is_host_root, expected):
    verdict = identity.cannot_become_root(ways, is_host_root)
    assert (verdict.status, verdict.subject, verdict.key) == (*expected, "")


def test_a_rule_is_named_by_its_command():
    rules = whole(Rule("sudo", "/usr/bin/apt-get update"), Rule("doas", "ALL"))
    assert outcomes(identity.every_rule_asks(rules)) == {
        "/usr/bin/apt-get": "failed",
        "ALL": "failed",
    }
    assert outcomes(identity.every_rule_asks(CUT_SHORT)) == {"": "blocked"}


ENTRY = "\nSudoers entry:\n    RunAsUsers: root\n{}    Commands:\n\t{}\n"
FREE = "    Options: !authenticate\n"


def listing(defaults, *entries):
    head = (
        f"Matching Defaults entries for ada:\n    {defaults}\n\nUser ada may run the following:\n"
    )
    return head + "".join(ENTRY.format(*entry) for entry in entries)


def rules(sudo_said="", doas=None, files=None, mounted=()):
    elevation = Elevation(
        frozenset({"ada", "1000", ":staff"}), doas is not None, sudo_said, mounted
    )
    look = rules_without_password(elevation, {"/etc/doas.conf": doas} if doas else files)
    return [rule.command for rule in look.found], look.complete


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (listing("env_reset", (FREE, "/bin/a"), ("", "/bin/b")), ["/bin/a"]),
        (listing("env_reset", (FREE, "ALL\n\t!/bin/su")), ["ALL"]),
        (
            listing("!authenticate", ("", "/bin/a"), ("    Options: authenticate\n", "/bin/b")),
            ["/bin/a"],
        ),
        (listing("env_reset", (FREE, "sha224:0123 /bin/a -x")), ["/bin/a -x"]),
        (listing("exempt_group=staff", ("", "/bin/a")), ["/bin/a"]),
        (listing("exempt_group=wheel", ("", "/bin/a")), []),
        ("sudo: a password is required", []),
        ("sudo: unable to change to root gid: Operation not permitted", []),
    ],
)
def test_what_sudo_lists(said, expected):
    assert rules(said) == (expected, True)


def test_rules_that_may_be_there_and_are_not_listed_are_not_taken_for_none():
    needs_a_terminal = "sudo: sorry, you must have a tty to run sudo"
    assert rules(needs_a_terminal, files={"/etc/sudoers": "ada ALL=NOPASSWD: ALL"}) == ([], False)
    assert rules(needs_a_terminal, files={"/etc/sudoers": "# NOPASSWD\nada ALL=ALL"}) == ([], True)
    assert rules("sudo: a password is required", mounted=("/etc/sudoers.d",)) == ([], False)
    for_one = {"/etc/sudoers": "Defaults!/bin/a !authenticate\nada ALL=/bin/a"}
    assert rules("sudo: a password is required", files=for_one) == ([], False)
    assert rules(doas="") == ([], False)


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        ("permit nopass ada", ["ALL"]),
        ("permit keepenv nopass setenv { A B } :staff as root cmd apk args add", ["apk add"]),
        ("permit nopass 1000 cmd tar # for backups", ["tar"]),
        ("permit nopass bob\npermit persist ada\n# permit nopass ada", []),
        ("permit nopass ada cmd tar\ndeny ada", []),
        ("permit nopass ada\ndeny ada cmd tar", ["ALL"]),
    ],
)
def test_what_doas_permits(conf, expected):
    assert rules(doas=conf) == (expected, True)


@pytest.mark.parametrize(
    ("targets", "separate", "expected"),
    [
        (["/tmp/jail.b"], True, Status.PASSED),
        (["/tmp/jail.b"], False, Status.FAILED),
        (["/tmp/jail.b", "/tmp/jail.c"], True, Status.FAILED),
        (["/tmp/jail.b/deeper"], True, Status.FAILED),
        (["/tmp/jail-b"], True, Status.FAILED),
    ],
)
def test_only_a_second_start_may_rename_a_mount_and_only_one_for_one(targets, separate, expected):
    main = replace(MAIN, mounts=(*MAIN.mounts, mounted("/tmp/jail.a")))
    route = replace(MAIN, mounts=(*MAIN.mounts, *map(mounted, targets)))
    verdict = identity.inherits(route, main, None, separate=separate, varying=["/tmp/jail.*"])
    assert verdict.status is expected
