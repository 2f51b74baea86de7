"""`development` accepts what a box for people needs, and nothing that reaches the host."""

from contextlib import suppress
from dataclasses import replace

import pytest

from conformance.backends.container.advice import advise
from conformance.model.capabilities import DOCKER_DEFAULT, NAMES, PODMAN_DEFAULT, asked_for
from conformance.model.egress import Egress, Round, SetUp
from conformance.model.engine import EngineFacts
from conformance.model.evidence import Tampering
from conformance.model.launch import Mount, MountKind
from conformance.model.policy import Acceptance, Policy
from conformance.model.profiles import Profile, development_accepts, is_hardening
from conformance.model.promises import Promise, Status
from conformance.model.readings import Application, Elevation, ProcessLimit
from conformance.model.results import Check, Judged
from conformance.model.routes import Reply
from conformance.suite.expectation import Expect
from conformance.suite.test_profile import test_root_reaches_no_further as root_check
from conformance.verdict import as_root, failed, identity, mounts, unstarted
from conformance.verdict.conclusion import conclude
from tests.judges.samples import CUT_SHORT, DOCKER, EVIDENCE, MAIN, mounted, run_plan, whole
from tests.judges.test_less_evidence import CHECKS, K, P, R, changed

DEVELOPMENT = Policy(profile=Profile.DEVELOPMENT)
FIREWALL = "/usr/local/bin/firewall"
SUDO = {f"{R}.ways_to_root": whole("sudo needs no password"), f"{P}.no_new_privileges": False}


def holding(*names, sets=("Bnd",)):
    bits = sum(1 << NAMES.index(name) for name in names)
    return MAIN.capabilities | dict.fromkeys(sets, bits)


def sudo_for(command):
    said = f"may run the following\nSudoers entry:\nOptions: !authenticate\nCommands:\n{command}"
    return {f"{R}.elevation": Elevation(frozenset(), False, said, ())}


def judged(*changes, flags="", policy=DEVELOPMENT):
    """The run that the suite makes of the sound evidence, with these changes."""
    given = changed({"plan": run_plan(flags, policy=policy), "evidence": EVIDENCE}, *changes)
    plan = given["plan"]
    checks = [Check(id="routes", promise=Promise.DESCENDANTS_INHERIT, status=Status.PASSED)]
    for promise, test in [*CHECKS, (None, root_check)]:
        expect, code = Expect(), test.__code__
        known = given | {"expect": expect, "unscanned": ()}
        with suppress(pytest.fail.Exception):
            test(*(known[name] for name in code.co_varnames[: code.co_argcount]))
        for each in expect.verdicts:
            same = ("status", "reason", "cause", "subject", "evidence", "acceptable")
            fields = {name: getattr(each, name) for name in same}
            fix = advise(each.fix, DOCKER)
            checks.append(
                Check(
                    id=f"{test.__name__}:{each.key}",
                    promise=each.promise or promise,
                    fix=fix,
                    **fields,
                )
            )
    return conclude(plan, Judged(tuple(checks), plan.header, lost=False, trouble=""), None)


def failing(run):
    return {c.promise.value for c in run.checks if c.status is Status.FAILED and not c.accepted}


WORKED_IN = {
    **SUDO,
    **sudo_for("ALL"),
    f"{R}.creations": {"/": Reply(True, ""), "/fixtures": Reply(False, "EROFS")},
    f"{P}.capabilities": holding(*DOCKER_DEFAULT, "NET_ADMIN"),
    f"{P}.mounts": (*MAIN.mounts, mounted("/state"), mounted("/cache"), mounted("/x", "tmpfs")),
    "evidence.way_in.anonymous_volumes": ("/cache",),
}
MOUNTS = "-v state:/state --tmpfs /x"


def test_a_box_that_people_work_in_passes_and_gets_no_advice_against_what_it_needs():
    hardened = judged(WORKED_IN, flags=MOUNTS, policy=Policy())
    run = judged(WORKED_IN, flags=MOUNTS)
    accepted = [check for check in run.checks if check.accepted]
    assert run.status is Status.PASSED
    assert {check.promise for check in accepted} == failing(hardened)
    assert len(failing(hardened)) == 6
    assert all(is_hardening(check) and development_accepts(check) for check in accepted)
    assert {check.fix for check in accepted} == {""}
    assert [check.evidence["volume"] for check in accepted if check.subject == "/state"] == [
        "state"
    ]


@pytest.mark.parametrize("promise", ["narrow-mounts", "non-root", "no-capabilities"])
def test_require_outranks_the_profile(promise):
    policy = replace(DEVELOPMENT, require=(Promise(promise),))
    assert failing(judged(WORKED_IN, flags=MOUNTS, policy=policy)) == {promise}


@pytest.mark.parametrize(
    ("change", "promise"),
    [
        ({f"{P}.uids": (0,) * 4}, "non-root"),
        ({f"{R}.outer_uid": 0}, "non-root"),
        ({f"{R}.outer_uid": None, f"{R}.host_user": None}, "non-root"),
        ({f"{P}.capabilities": holding("CHOWN", "SYS_PTRACE")}, "no-capabilities"),
        ({f"{P}.capabilities": MAIN.capabilities | {"Bnd": 1 << 60}}, "no-capabilities"),
        ({f"{P}.mounts": (*MAIN.mounts, mounted("/unasked"))}, "read-only-root"),
        ({f"{P}.seccomp": 0}, "seccomp"),
        ({f"{K}.present": whole("/proc/kcore")}, "masked-system-paths"),
        ({"evidence.limit": ProcessLimit(None, 256, 257, 250, refused=True)}, "process-limit"),
    ],
)
def test_what_the_profile_still_enforces(change, promise):
    assert failing(judged(SUDO, change)) == {promise}


def test_an_accepted_failure_of_the_shell_hides_none_of_the_launchs_own_command():
    own = replace(MAIN, uids=(0,) * 4, capabilities=holding("SYS_ADMIN"))
    shell = {f"{P}.capabilities": holding("SETUID", sets=("Prm", "Bnd"))}
    assert judged(shell).status is Status.PASSED
    run = judged(shell, {"evidence.application": Application((own,), True)})
    assert failing(run) >= {"non-root", "no-capabilities"}


def test_a_search_for_ways_to_root_that_was_cut_short_is_listed():
    run = judged({f"{R}.ways_to_root": CUT_SHORT})
    assert run.status is Status.PASSED
    assert any("it was cut short" in each for each in run.not_measured)


@pytest.mark.parametrize(
    ("mount", "is_accepted"),
    [
        (Mount(MountKind.VOLUME, "/app", "state"), True),
        (Mount(MountKind.VOLUME, "/app"), True),
        (Mount(MountKind.TMPFS, "/app"), True),
        (Mount(MountKind.BIND, "/app", "/srv", disguised=True), False),
        (Mount(MountKind.BIND, "/", "/"), False),
    ],
)
def test_programs_may_be_writable_but_never_the_hosts(mount, is_accepted):
    found = mounts.with_its_backing(failed("", fix="").about(mount.target), [mount], ())
    fields = {"status": found.status, "subject": found.subject, "evidence": found.evidence}
    check = Check(id="", promise=Promise.READ_ONLY_ROOT, **fields)
    assert bool(development_accepts(check)) == is_hardening(check) == is_accepted


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (
            {*DOCKER_DEFAULT, "NET_ADMIN", "SYS_ADMIN"},
            "SYS_ADMIN, NET_ADMIN and Docker's 14 default",
        ),
        ({*PODMAN_DEFAULT, "NET_RAW"}, "NET_RAW and Podman's 11 default"),
        ({"CHOWN"}, "CHOWN"),
        (NAMES, "every capability"),
    ],
)
def test_capabilities_are_named(names, words):
    verdict = identity.no_capabilities(replace(MAIN, capabilities=holding(*names)))
    assert f"keeps {words}" in verdict.reason
    assert verdict.evidence["capabilities"] == sorted(names)


def test_a_launch_that_is_never_started_names_its_capabilities_too():
    plan = run_plan("--privileged --cap-add cap_sys_admin", policy=DEVELOPMENT, cap_drop=("KILL",))
    (found,) = [each for each in unstarted.findings(plan) if each.promise == "no-capabilities"]
    assert {*found.evidence["capabilities"]} == DOCKER_DEFAULT - {"KILL"} | {"SYS_ADMIN"}
    assert found.evidence["beyond_default"] == ["SYS_ADMIN"]
    assert "--cap-add that gives SYS_ADMIN," in advise(found.fix, DOCKER)
    assert "MKNOD" not in asked_for(plan.launch, EngineFacts("podman"))


def test_a_mode_does_not_keep_root_from_a_secret_or_a_pipe(tmp_path):
    (tmp_path / "id_ed25519").write_text("a decoy")
    flags = f"-v {tmp_path}:/data:ro -v /decoy/engine.sock:/data/s:ro -e API_KEY=Vq3mX8rT1zK6wN4b"
    plan = run_plan(flags, policy=DEVELOPMENT)
    found = as_root.findings(plan, changed({"evidence": EVIDENCE}, SUDO)["evidence"])
    assert {each.subject for each in found} == {"/data/s", "/data/id_ed25519", "API_KEY"}
    assert list(as_root.findings(plan, EVIDENCE)) == []


@pytest.mark.parametrize(("guard", "is_open"), [("", True), (".git/hooks", True), (".git", False)])
def test_only_a_mount_keeps_root_from_the_hooks(guard, is_open, tmp_path):
    refused = Tampering("/workspace/.git/hooks", whole(), (), True)
    policy = replace(DEVELOPMENT, require=(Promise.NO_HOST_EXECUTED_FILES,))
    flags = f"-v {tmp_path}:/workspace/{guard}:ro" * bool(guard)
    run = judged(SUDO, {"evidence.attempted.tamperings": (refused,)}, flags=flags, policy=policy)
    assert ("no-host-executed-files" in failing(run)) == is_open


@pytest.mark.parametrize(
    ("command", "accept", "is_blocked"),
    [
        (FIREWALL, (), False),
        ("/usr/bin/apt-get", (), True),
        ("/usr/bin/id", (Acceptance(Promise.NON_ROOT, "it runs nothing", "/usr/bin/id"),), False),
    ],
)
def test_a_way_to_root_that_was_not_tried_leaves_the_rules_unproven(command, accept, is_blocked):
    set_up = SetUp((f"sudo apt-get update && sudo {FIREWALL}",), (), (), ())
    egress = Egress(set_up, False, (), Round((), (), ()), {}, (), (), "", ())
    changes = {"evidence.egress": egress, f"{P}.capabilities": holding("NET_ADMIN")}
    run = judged(sudo_for(command), changes, policy=replace(DEVELOPMENT, accept=accept))
    blocked = [check.promise for check in run.checks if check.status is Status.BLOCKED]
    assert blocked == [Promise.EGRESS_LOCKED] * is_blocked
