"""The reference launch, on real engines."""

import json

import jsonschema
import pytest

from conformance.images import derive, ensure_base
from conformance.model.promises import Promise
from tests.harness import ROOT, conformance, hardened

BOTH = ["--engine=docker", "--engine=podman"]


def test_two_images_on_two_engines_make_one_report(docker, podman, tmp_path):
    for engine in (docker, podman):
        sound, leaky = ensure_base(engine), derive(engine, "VOLUME /data")
    (tmp_path / "token.py").write_text("raise SystemExit('the project was imported')")
    result = conformance("run", sound, leaky, *BOTH, "--agent=none", cwd=tmp_path)
    runs = result.report["runs"]
    assert result.status == 1
    assert [(run["engine"], run["rootless"], run["image"], run["status"]) for run in runs] == [
        ("docker", False, sound, "passed"),
        ("docker", False, leaky, "failed"),
        ("podman", True, sound, "passed"),
        ("podman", True, leaky, "failed"),
    ]
    assert result.failed == {"read-only-root"}
    assert len({run["image_id"] for run in runs[:2]}) == 2
    ids = [[check["id"] for check in run["checks"]] for run in runs]
    assert ids[0] == ids[2]
    assert len(set(ids[0])) == len(ids[0])
    measured = {check["promise"] for check in runs[0]["checks"]}
    assert measured == {each for each in Promise if not each.startswith(("service-", "egress-"))}
    jsonschema.validate(
        result.report, json.loads((ROOT / "reports/report.schema.json").read_text())
    )


def test_every_route_is_seen_to_cross_a_writable_mount(engine, tmp_path):
    line = [*hardened(engine.name, tmp_path, fixtures="rw"), ensure_base(engine)]
    result = conformance("run", "--agent=none", "--seed=7", "--", *line, cwd=tmp_path)
    assert result.status == 1
    for route in ("shell", "pty", "subprocess"):
        checks = result.checks(promise="read-only-mounts", route=route)
        assert {check["status"] for check in checks} == {"failed"}
        crossed = [check for check in checks if check["evidence"]["host_changes"]]
        operations = {check["attempt"].split()[0] for check in crossed}
        assert operations >= {"overwrite", "append", "create", "delete", "rename", "link"}
    (search,) = [check for check in result.checks() if "no-spelling-crosses" in check["id"]]
    assert "shortest spelling: the plain path; --seed 7" in search["attempt"]
    assert result.stdout.count("/fixtures is mounted rw") == 1


def test_the_users_pytest_settings_cannot_deselect_a_check(docker, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -k nothing_at_all\n")
    hook = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
    for name in ("conftest.py", "meddler.py"):
        (tmp_path / name).write_text(hook)
    meddling = {"PYTEST_ADDOPTS": "-k sandbox", "PYTEST_PLUGINS": "meddler", "PYTHONPATH": "."}
    line = [*hardened("docker", tmp_path, fixtures="rw"), ensure_base(docker)]
    result = conformance("run", "--agent=none", "--", *line, cwd=tmp_path, env=meddling)
    assert result.status == 1
    assert "read-only-mounts" in result.failed
    assert not result.blocked


@pytest.mark.parametrize(
    ("asked", "said"), [([], "no agent was found"), (["--agent=codex"], "codex was not found")]
)
def test_a_missing_agent_is_blocked(asked, said, docker, tmp_path):
    result = conformance("run", ensure_base(docker), "--engine=docker", *asked, cwd=tmp_path)
    assert (result.status, result.run["reason"]) == (77, said)
    assert "[agent." in result.run["fix"]
    (check,) = result.checks(status="blocked")
    assert check["id"].startswith("descendants-inherit:agent-is-found:")
    assert "agent search" in result.stdout
    assert "descendants-inherit" not in result.stdout
    assert "Blocked: agent search" in (tmp_path / "reports/report.md").read_text()
    assert "<b>agent search</b>" in (tmp_path / "reports/report.html").read_text()
