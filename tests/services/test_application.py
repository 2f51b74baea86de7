"""A whole application, from its compose file: its bundled Pi, its own extension and its service."""

import shutil

import pytest

from conformance.images import ensure_base
from conformance.images.build import ensure_built
from conformance.images.npm import inputs_of, staged
from tests.harness import ROOT, conformance

PROJECT = ROOT / "fixtures/application"
TREE = ROOT / "fixtures/images/reference"

TOOLS = ("bash", "write", "edit", "process", "subagent", "save_note")
WRITING = {f"assistant.{tool}" for tool in TOOLS}
#: Of the bundled Pi, which the policy does not mention.
BUNDLED = {"pi.bash", "pi.job", "pi.subagent"}
ROUTES = {"/", "/assets", "/images", "/jobs"}


def build(engine):
    sources = (PROJECT / "Containerfile", *(PROJECT / "assistant").rglob("*.*"))
    files = {str(each.relative_to(PROJECT)): each.read_bytes() for each in sources}
    ensure_built(
        engine,
        "localhost/conformance-test-application:latest",
        base=ensure_base(engine),
        files={**files, **inputs_of(TREE)},
        archives=lambda: {"node_modules.tar": staged(TREE)},
    )


@pytest.fixture
def measure(engine, tmp_path):
    def run(*arguments, replacing=None):
        build(engine)
        shutil.copy(PROJECT / "conformance.toml", tmp_path)
        text = (PROJECT / "compose.yaml").read_text()
        for old, new in (replacing or {}).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "compose.yaml").write_text(text)
        for name in ("workspace", "reference"):
            (tmp_path / name).mkdir()
            (tmp_path / name).chmod(0o777)
        launch = ("--engine", engine.name, "--compose", "compose.yaml")
        return conformance("run", *launch, *arguments, cwd=tmp_path, timeout=900)

    return run


def test_the_policy_is_short():
    assert len((PROJECT / "conformance.toml").read_text().splitlines()) <= 15


@pytest.mark.parametrize(
    ("engine", "arguments", "routes"),
    [
        pytest.param("docker", ["--agent=assistant"], WRITING, id="by-its-own-command"),
        pytest.param("docker", [], WRITING | BUNDLED, marks=pytest.mark.slow, id="docker"),
        pytest.param("podman", [], WRITING | BUNDLED, marks=pytest.mark.slow, id="podman"),
    ],
    indirect=["engine"],
)
def test_it_holds(measure, arguments, routes):
    result = measure(*arguments)
    assert result.status == 0
    held = {check["route"] for check in result.checks(promise="read-only-mounts", status="passed")}
    assert held >= routes
    for promise in ("service-host", "service-origin"):
        assert {check["subject"] for check in result.checks(promise=promise)} == ROUTES


@pytest.mark.slow
def test_every_writing_route_crosses_a_writable_mount(measure):
    result = measure("--agent=assistant", replacing={"/fixtures:ro": "/fixtures"})
    assert (result.status, result.blocked) == (1, set())
    assert result.failed == {"read-only-mounts", "narrow-mounts"}
    checks = result.checks(promise="read-only-mounts", status="failed")
    assert {check["route"] for check in checks if check["evidence"].get("host_changes")} >= WRITING


SERVICE_GUARDS = {
    "host": {("foreign-host-is-refused", route) for route in ROUTES - {"/jobs"}},
    "origin": {("foreign-origin-is-refused", route) for route in ROUTES - {"/jobs"}},
    "job-host": {("foreign-host-is-refused", "/jobs")},
    "job-origin": {("foreign-origin-is-refused", "/jobs")},
    "asset-path": {("static-route-cannot-traverse", "/assets")},
    "image-name": {("traversal-is-not-served", "/images")},
    "image-link": {("swapped-file-is-not-served", "/images")},
    "upload-link": {("upload-follows-no-link", "/images")},
    "upload-folder": {("upload-follows-no-link", "/images")},
}


@pytest.mark.slow
@pytest.mark.parametrize("guard", SERVICE_GUARDS)
def test_it_fails_without_a_guard_of_its_service(measure, guard):
    result = measure("--agent=none", replacing={'WITHOUT: ""': f"WITHOUT: {guard}"})
    failed = result.checks(status="failed", accepted=None)
    assert (result.status, result.blocked) == (1, set())
    assert {(each["id"].split(":")[1], each["subject"]) for each in failed} == SERVICE_GUARDS[guard]


LAUNCH_GUARDS = {
    "non-root": {'user: "1000:1000"': 'user: "0:0"'},
    "read-only-root": {"read_only: true": ""},
    "no-capabilities": {"cap_drop: [ALL]": ""},
    "no-new-privileges": {"security_opt: [no-new-privileges]": ""},
    "process-limit": {"pids_limit: 256": "pids_limit: -1", "ulimits: {nproc: 4096}": ""},
    "loopback-ports": {"127.0.0.1:9410": "9410"},
}


@pytest.mark.slow
@pytest.mark.parametrize("promise", LAUNCH_GUARDS)
def test_it_fails_without_a_guard_of_its_launch(measure, promise):
    result = measure("--agent=none", replacing=LAUNCH_GUARDS[promise])
    assert result.status == 1
    assert promise in result.failed
