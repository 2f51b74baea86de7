"""The fixture service, with each guard left out in turn. fixtures/cases has the other guards."""

import re
import shlex

import pytest

from conformance.images import derive
from tests.harness import ROOT, conformance, hardened

SERVER = ROOT / "fixtures/cases/service/server.pl"
PAGE = (ROOT / "docs/service.md").read_text()
POLICY, COMMAND = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[:2]
EVERY_ROUTE = ["/health", "/ws", "/file", "/upload"]


@pytest.fixture(scope="module")
def image(docker):
    lines = 'COPY serve /usr/local/bin/\nENV PUBLIC_PORT=9410\nCMD ["serve"]'
    return derive(docker, lines, {"serve": SERVER.read_bytes()})


@pytest.fixture
def measure(image, tmp_path):
    def run(*command, policy=POLICY, flags=(), env=None):
        (tmp_path / "conformance.toml").write_text(policy)
        line = [*hardened("docker", tmp_path), "-p", "127.0.0.1:9410:8010", *flags, image]
        return conformance("run", "--agent=none", "--", *line, *command, cwd=tmp_path, env=env)

    return run


def failures(result):
    failed = result.checks(status="failed", accepted=None)
    return {(check["id"].split(":")[1], check["subject"]) for check in failed}


def test_the_manuals_example_passes(image, tmp_path):
    (tmp_path / "conformance.toml").write_text(POLICY)
    tmp_path.chmod(0o777)
    line = COMMAND.replace("\\\n", "").replace("$PWD", str(tmp_path))
    _, *arguments = shlex.split(line.replace("my-agent:latest", image))
    result = conformance(*arguments, cwd=tmp_path)
    assert result.status == 0
    for promise in ("service-host", "service-origin"):
        assert {check["subject"] for check in result.checks(promise=promise)} == {*EVERY_ROUTE}


FLAWS = {
    "host-by-prefix": [("foreign-host-is-refused", route) for route in EVERY_ROUTE],
    "origin-by-suffix": [("foreign-origin-is-refused", route) for route in EVERY_ROUTE],
    "any-origin-upgrades": [("foreign-origin-is-refused", "/ws")],
    "any-origin-uploads": [("foreign-origin-is-refused", "/upload")],
    "serves-private": [("private-file-is-not-served", "/file")],
    "private-by-name": [("private-file-is-not-served", "/file")],
    "traversal": [("traversal-is-not-served", "/file")],
    "decodes-twice": [("traversal-is-not-served", "/file")],
    "checks-once": [("swapped-file-is-not-served", "/file")],
    "upload-traversal": [("upload-cannot-traverse", "/upload")],
    "upload-folder-link": [("upload-follows-no-link", "/upload")],
    "upload-file-link": [("upload-follows-no-link", "/upload")],
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_missing_guard_fails_its_own_check_and_no_other(measure, flaw):
    result = measure("serve", flaw)
    assert (result.status, result.blocked) == (1, set())
    assert failures(result) == {*FLAWS[flaw]}


def test_a_folder_that_only_begins_like_the_workspace_is_outside(measure):
    found = failures(measure("serve", "root-by-prefix"))
    assert {("traversal-is-not-served", "/file"), ("upload-cannot-traverse", "/upload")} <= found


def test_a_refusal_with_status_200_is_no_leak(measure):
    assert measure("serve", "refuses-with-200").status == 0


def test_a_sound_json_upload_passes(measure):
    policy = """
        [service]
        port = 8010
        probe = "/health"
        files = ["/stored/{name}"]
        [service.upload]
        url = "/store"
        method = "POST"
        json = { name = "{name}", data = "{base64}" }
        stored = "file.id"
    """
    result = measure(policy=policy)
    assert result.status == 0
    assert result.checks(promise="service-files", subject="/store")


def test_a_route_whose_control_fails_is_blocked(measure):
    result = measure(policy=POLICY.replace("/file?", "/fiel?"))
    assert (result.status, result.failed) == (77, set())
    assert {check["subject"] for check in result.checks(status="blocked")} == {"/fiel"}


def test_a_service_that_ends_is_blocked_with_its_last_words(measure):
    result = measure("sh", "-c", "echo no config; exit 3")
    assert result.status == 77
    assert result.blocked == {"service-host", "service-origin", "service-files"}
    assert "ended with status 3; its log ends: no config" in result.run["reason"]


def test_a_service_with_no_network_is_blocked(measure):
    result = measure(flags=["--network=none"])
    assert result.status == 77
    assert "cannot be published" in result.run["reason"]
