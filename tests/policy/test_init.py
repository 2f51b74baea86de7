"""`conformance init` drafts a policy that is refused until its reasons are given."""

import re
import tomllib

import pytest

from conformance.agents.discovery import AGENT_NAMES
from conformance.images import ensure_base
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.policy.draft import draft, exposures
from conformance.policy.reader import read_policy
from tests.harness import ROOT, conformance


def failed(subject, **more):
    return Check(
        id="c", promise=Promise.NARROW_MOUNTS, status=Status.FAILED, subject=subject, **more
    )


def with_reasons(text):
    return text.replace('reason = ""', 'reason = "agreed"')


def test_the_draft_is_refused_and_then_passes_with_its_reasons(docker, tmp_path):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws").chmod(0o777)
    line = f"docker run -v ./ws:/workspace -v state:/state -p 8010:8010 {ensure_base(docker)}"
    arguments = ("--agent", "none", "--", line)
    policy = tmp_path / "conformance.toml"

    assert conformance("init", *arguments, cwd=tmp_path).status == 0
    assert {path.name for path in tmp_path.iterdir()} == {"ws", policy.name}
    refused = conformance("run", *arguments, cwd=tmp_path)
    assert refused.status == 2
    assert "give the reason" in refused.stderr

    policy.write_text(with_reasons(policy.read_text()))
    result = conformance("run", *arguments, cwd=tmp_path)
    assert result.status == 0
    assert result.run["stale"] == []
    accepted = {(check["promise"], check["subject"]) for check in result.checks(accepted="agreed")}
    assert accepted >= {("narrow-mounts", "/state"), ("loopback-ports", "8010/tcp")}


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        pytest.param("", ("--profile", "development"), marks=pytest.mark.slow),
        ('profile = "development"\n[[accept]]\npromise = "seccomp"\nreason = ""\n', ()),
    ],
)
def test_what_the_profile_accepts_is_not_drafted(docker, tmp_path, written, asked):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws").chmod(0o777)
    (tmp_path / "conformance.toml").write_text(written)
    flags = "--user 1000 --pids-limit 256 -v ./ws:/workspace -v state:/state -p 8010:8010"
    line = f"docker run {flags} {ensure_base(docker)}"
    arguments = (*asked, "--policy", "new.toml", "--agent", "none", "--", line)
    assert conformance("init", *arguments, cwd=tmp_path).status == 0
    drafted = tomllib.loads((tmp_path / "new.toml").read_text())
    assert drafted["profile"] == "development"
    assert [each["promise"] for each in drafted["accept"]] == ["loopback-ports"]


def test_a_policy_is_never_overwritten(tmp_path):
    (tmp_path / "conformance.toml").write_text("mine")
    result = conformance("init", "agent:test", cwd=tmp_path)
    assert (result.status, (tmp_path / "conformance.toml").read_text()) == (2, "mine")
    assert "is already there" in result.stderr


def test_nothing_is_drafted_from_a_launch_that_was_not_measured(tmp_path):
    result = conformance(
        "init", "agent:test", "--policy", "new.toml", cwd=tmp_path, env={"PATH": ""}
    )
    assert result.status == 77
    assert list(tmp_path.iterdir()) == []


def test_one_entry_for_each_exposure_that_can_be_accepted(tmp_path):
    odd = '/é "\\\n\x7f'
    checks = [failed("/a/b"), failed("/a"), failed("/a"), failed("/ok", accepted="by default")]
    checks += [failed("/disk", acceptable=False), failed(odd, reason='x\nrequire = ["seccomp"]\0')]
    text = draft(exposures(checks))
    (tmp_path / "conformance.toml").write_text(with_reasons(text))
    policy = read_policy(None, tmp_path, AGENT_NAMES)
    assert ([each.path for each in policy.accept], policy.require) == (["/a", odd], ())
    assert "cannot be accepted" in text


def test_the_examples_in_the_manual_are_valid(tmp_path):
    examples = re.findall("```toml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "conformance.toml").write_text(example)
        policy = read_policy(None, tmp_path, AGENT_NAMES)
        if example.startswith("[network]"):
            assert policy.network.allow
        elif example.startswith("[agent.mine]"):
            assert policy.agents["mine"].command[0] == "my-agent"
        else:
            assert policy.service.port == 8010
