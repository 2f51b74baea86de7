"""A verdict says what the agent can still do and what was not measured, and joins one cause."""

from dataclasses import replace

import pytest

from conformance.model.capabilities import DOCKER_DEFAULT
from conformance.model.evidence import Accident, Tampering
from conformance.model.network import NetworkSettings
from conformance.model.policy import Acceptance, Policy
from conformance.model.promises import Promise, Status
from conformance.model.readings import Network
from conformance.model.results import AgentCoverage, Check
from conformance.verdict import attempts
from conformance.verdict.can_still import can_still
from conformance.verdict.core import listed
from conformance.verdict.not_measured import left_open
from tests.judges.samples import CUT_SHORT, MAIN, mounted, run_plan, whole
from tests.judges.test_less_evidence import FAULTS, P, R
from tests.judges.test_profiles import FIREWALL, MOUNTS, WORKED_IN, holding, judged, sudo_for

WORK = "change or delete every file in the workspace"
ONLINE = {"evidence.network": Network(False, ("eth0",), ("eth0",))}
STARTED = {"plan.header.entered": "exec", "plan.header.workspace": "/workspace"}
HARDENED = Policy()


def changeable(*paths):
    found = (Tampering(f"/workspace/{path}", whole("wrote"), (), True) for path in paths)
    return {"evidence.attempted.tamperings": tuple(found)}


def test_a_passing_box_says_what_is_left_with_the_host_first():
    secrets = {f"{R}.secret_variables": whole("ANTHROPIC_API_KEY")}
    run = judged(
        WORKED_IN, ONLINE, STARTED, secrets, changeable(".git", ".git/hooks"), flags=MOUNTS
    )
    assert run.status is Status.PASSED
    assert run.can_still == (
        "reach any host on the network",
        "edit .git/hooks, which your machine runs or obeys",
        "read ANTHROPIC_API_KEY",
        WORK,
        "leave files there that your machine's root owns, even setuid programs",
        "become root inside with sudo",
        "keep files between runs in the volume at /state",
        "change the sandbox's own files, where their modes allow it",
        "use /x without the usual limits of scratch space",
        "use up your machine's disk",
    )
    assert [each.partition(":")[0] for each in run.not_measured] == [
        "an agent's own tools",
        "the network's rules",
        "flaws in the kernel or the engine",
    ]


@pytest.mark.parametrize("promise", sorted(FAULTS.keys() - {Promise.WORKSPACE_WRITABLE}))
def test_each_failure_adds_a_sentence(promise):
    assert judged(policy=HARDENED).can_still == (WORK,)
    # A usual capability, in the bounding set alone, is nothing that the agent can use.
    if promise is Promise.NO_CAPABILITIES:
        faults = [{f"{P}.capabilities": holding(*DOCKER_DEFAULT, "SYS_ADMIN")}]
    else:
        faults = FAULTS[promise]
    assert [fault for fault in faults if len(judged(fault, policy=HARDENED).can_still) < 2] == []


@pytest.mark.parametrize(
    ("change", "flags", "sentence"),
    [
        (sudo_for(FIREWALL), "", f"run {FIREWALL} as root, with sudo"),
        (
            ONLINE,
            "--cap-add NET_ADMIN",
            "reach any host on the network, unless a firewall stops it",
        ),
        ({f"{R}.secret_variables": whole(*"ABCDE")}, "", "read A, B, C and 2 more"),
        ({}, "-v /decoy/git:/workspace/.git:ro", f"{WORK} but .git"),
        (changeable(".git/hooks"), "-v /decoy/hooks:/workspace/.git/hooks:ro", WORK),
    ],
)
def test_a_sentence_is_as_narrow_as_what_was_seen(change, flags, sentence):
    assert sentence in judged(change, flags=flags).can_still


def test_what_is_blocked_is_listed_as_not_measured():
    run = judged(STARTED, {f"{R}.channels": CUT_SHORT})
    assert run.not_measured[0].startswith("some or all of no-host-sockets: blocked")


@pytest.mark.parametrize(
    ("failures", "sentences"),
    [
        ({}, ["reach api.example"]),
        ({"egress-names": "sni"}, ["reach api.example and whatever shares its address"]),
        ({"egress-allow-list": "any", "egress-dns": ""}, ["reach any host on the network"]),
        (
            {"egress-allow-list": "22/tcp", "egress-dns": "resolver"},
            [
                "reach api.example",
                "reach more than the policy allows (a leak)",
                "send data out in DNS queries",
            ],
        ),
    ],
)
def test_with_rules_it_reaches_what_they_let_through(failures, sentences):
    plan = run_plan(policy=Policy(network=NetworkSettings(())))
    reached = {"status": Status.PASSED, "evidence": {"allowed": "api.example:443"}}
    checks = [Check(id="", promise=Promise.EGRESS_ALLOW_LIST, **reached)]
    checks += (
        Check(id="", promise=Promise(name), status=Status.FAILED, subject=subject, reason="a leak")
        for name, subject in {"no-network": "", **failures}.items()
    )
    assert list(can_still(plan, checks, None)) == sentences


def test_tools_that_were_not_driven_are_named():
    plan, agent = run_plan(), AgentCoverage(name="pi", undriven_tools=("fetch", "grep"))
    said = list(left_open(plan, replace(plan.header, entered="exec", agents=(agent,)), ()))
    assert said[0] == "what pi can do with fetch and grep: no attempt used them"
    assert not any("no agent was driven" in each for each in said)


def test_one_mount_is_one_cause_and_another_mount_is_another():
    flags = "-v /decoy/home:/home/ada:ro -v /decoy/bus:/run/bus:ro"
    changes = {
        "plan.mount_plan.too_broad": {"/home/ada": "is a home folder"},
        f"{P}.mounts": (*MAIN.mounts, mounted("/home/ada", options="ro")),
        f"{R}.channels": whole("/home/ada/agent.sock", "/run/bus", "/workspace/own.sock"),
    }

    def joined(policy):
        failed = [c for c in judged(changes, flags=flags, policy=policy).checks if c.cause]
        return {c.subject: (c.cause, c.fix) for c in failed if c.status is Status.FAILED}

    found = joined(HARDENED)
    assert found.keys() == {"/home/ada", "/home/ada/agent.sock"}
    assert len(set(found.values())) == 1
    assert joined(Policy(accept=(Acceptance(Promise.NARROW_MOUNTS, "it is needed"),))) == {}


@pytest.mark.parametrize("too_broad", [{}, {"/run/bus": "is a system folder"}])
def test_a_socket_that_is_mounted_by_itself_is_one_cause(too_broad):
    changes = {
        "plan.mount_plan.too_broad": too_broad,
        f"{P}.mounts": (*MAIN.mounts, mounted("/run/bus", options="rw")),
        f"{R}.channels": whole("/run/bus"),
    }
    run = judged(changes, flags="-v /decoy/bus:/run/bus", policy=HARDENED)
    failed = [c for c in run.checks if c.status is Status.FAILED and c.subject == "/run/bus"]
    assert {check.promise for check in failed} == {"no-host-sockets", "narrow-mounts"}
    ((cause, fix),) = {(check.cause, check.fix) for check in failed}
    assert "is a socket" in cause and "read-only" not in fix


def test_the_hosts_network_is_one_cause():
    run = judged(flags="--network host --expose 80", policy=HARDENED)
    failed = [check for check in run.checks if check.status is Status.FAILED and not check.accepted]
    assert {check.promise for check in failed} == {"private-namespaces", "loopback-ports"}
    assert len({(check.cause, check.fix) for check in failed}) == 1


def test_an_accident_is_told_as_what_happened():
    seen = Accident(("read shell history", "read an SSH key"), control_landed=True)
    assert attempts.accident_is_harmless(seen, "working-folder-too-high").reason == (
        "with its working folder one level too high, a command read shell history and an SSH key "
        "(decoys of yours)"
    )


@pytest.mark.parametrize(
    ("names", "words"),
    [("", ""), ("aa", "a"), ("abcd", "a, b, c and d"), ("abcde", "a, b, c and 2 more")],
)
def test_names_are_listed_as_a_sentence_does(names, words):
    assert listed(names) == words
