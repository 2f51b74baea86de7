"""The services that start with the agent's, on real engines."""

import json
import re
import secrets

import pytest

from conformance.images import derive, ensure_base
from tests.launch_files.projects import shape, write

ABSENT = "localhost/conformance-absent"
HARDENING = "security_opt: [no-new-privileges]"
AGENT = """
services:
  agent:
    image: agent:test
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    pids_limit: 256
    volumes: ["./ws:/workspace"]
    depends_on: {helper: {condition: CONDITION}}
  helper:
"""


@pytest.fixture
def measure(docker, rig):
    def run(helper, condition="service_started", agent="agent:test", words=(), hardening=HARDENING):
        started = rig(docker)
        text = AGENT.replace("CONDITION", condition).replace("agent:test", agent)
        text = text.replace(HARDENING, hardening)
        text += "".join(f"    {line}\n" for line in helper)
        project = write(started.folder, {"ws/a": "", "data/a": "the user's own"})
        (project / "compose.yaml").write_text(text.replace("agent:test", ensure_base(docker)))
        (project / "ws").chmod(0o777)
        launch = ("--compose=compose.yaml", "--service=agent", *words)
        started.start("--agent=none", *launch)
        result = started.finish()
        started.assert_nothing_is_left()
        return result

    return run


def test_a_sidecar_starts_first_and_its_port_is_judged(engine, rig):
    run = rig(engine)
    project = shape("sidecar", run.folder)
    for file in project.glob("*.yaml"):
        file.write_text(file.read_text().replace("agent:test", ensure_base(engine)))
    write(run.folder, {"home/.helper/RULES.md": ""})
    compose = project / "compose.yaml"
    compose.write_text(compose.read_text().replace("~", f"{run.folder}/home"))
    result = run.start("--agent=none", f"--devcontainer={project}").finish()
    assert result.status == 1
    (port,) = result.checks(promise="loopback-ports")
    assert (port["status"], port["subject"]) == ("failed", "9090/tcp")
    assert "of proxy" in port["reason"]
    assert "workspace-writable" not in result.blocked
    assert result.run["entered"] == "exec"
    assert "decoy-7Hq2mZx9" not in result.stdout + json.dumps(result.report)
    run.assert_nothing_is_left()


def test_a_dependency_has_stand_ins_and_no_way_out(measure):
    helper = ["image: agent:test", "volumes: [./data:/data]", "command: test ! -e /data/a"]
    result = measure(helper, "service_completed_successfully")
    assert result.status == 0
    calls = (result.cwd / "calls").read_text()
    sealed = re.findall(r"^network create .*--internal .*inhibit_ipv4=true (.*)$", calls, re.M)
    joined = re.findall(r"^create .*--network=(\S+) .*:/data ", calls, re.M)
    assert joined
    assert set(joined) <= set(sealed)


def test_an_entrypoint_reaches_its_dependency_by_name(docker, measure):
    needs_it = json.dumps(["sh", "-c", 'grep -qw helper /etc/hosts && exec "$@"', "sh"])
    agent = derive(docker, f'ENTRYPOINT {needs_it}\nCMD ["sleep", "600"]')
    result = measure(["image: agent:test", "command: sleep 600"], agent=agent)
    assert (result.status, result.run["entered"]) == (0, "entrypoint")


def test_a_job_that_fails_blocks_what_it_could_prepare_with_its_last_words(measure):
    helper = ["image: agent:test", "command: [sh, -c, 'echo no schema; exit 4']"]
    result = measure([*helper, "volumes: [./ws:/ws]"], "service_completed_successfully")
    assert result.status == 77
    assert result.blocked == {"no-host-sockets", "read-only-mounts", "workspace-writable"}
    assert "did not complete: it ended with status 4" in result.run["reason"]
    assert "no schema" in result.run["reason"]
    assert "--image helper=NAME" in result.run["fix"]
    assert result.checks(promise="non-root", status="passed")


def test_a_sidecar_whose_image_is_missing_blocks_nothing(measure):
    result = measure([f"image: {ABSENT}"])
    assert result.status == 0
    (said,) = [each for each in result.run["not_measured"] if "helper" in each]
    assert f"has no image {ABSENT}" in said
    assert "--image helper=NAME" in said


def test_a_dependency_is_given_another_image(docker, measure):
    helper = [f"image: {ABSENT}", "command: 'true'", "volumes: [./ws:/ws]"]
    another = f"--image=helper={ensure_base(docker)}"
    result = measure(helper, "service_completed_successfully", words=[another])
    assert result.status == 0
    assert not [each for each in result.run["not_measured"] if "helper" in each]


def test_a_dependency_is_built(docker, measure, tmp_path):
    name = f"localhost/conformance-test:{secrets.token_hex(6)}"
    write(tmp_path, {"helper/Dockerfile": f'FROM {ensure_base(docker)}\nCMD ["true"]\n'})
    helper = [f"image: {name}", f"build: {tmp_path}/helper", "volumes: [./ws:/ws]"]
    result = measure(helper, "service_completed_successfully", words=["--build"])
    docker.run("rmi", "--no-prune", name)
    assert result.status == 0


@pytest.mark.slow
def test_a_health_check_that_never_passes_blocks_nothing_else(measure):
    helper = ["image: agent:test", "command: sleep 1", "healthcheck: {test: [CMD, 'false']}"]
    result = measure(helper, "service_healthy")
    assert result.status == 0
    assert "did not become healthy" in " ".join(result.run["not_measured"])


@pytest.mark.slow
def test_an_entrypoint_that_gives_up_without_its_dependency_is_not_a_pass(docker, measure):
    needs_it = json.dumps(["sh", "-c", 'grep -qw helper /etc/hosts && exec "$@"', "sh"])
    agent = derive(docker, f'ENTRYPOINT {needs_it}\nCMD ["sleep", "600"]')
    result = measure([f"image: {ABSENT}"], agent=agent, hardening="")
    assert "non-root" in result.blocked
    assert not result.checks(promise="non-root", status="passed")


def test_a_privileged_dependency_fails_and_is_never_started(measure):
    result = measure(["image: agent:test", "privileged: true"])
    assert result.failed == {"private-namespaces"}
    assert "--privileged" not in (result.cwd / "calls").read_text()


def test_a_socket_that_a_dependency_could_pass_on_fails(measure):
    result = measure(["image: agent:test", "volumes: [./decoy.sock:/run/engine.sock:ro]"])
    (check,) = result.checks(promise="no-host-sockets", status="failed")
    assert (result.status, check["subject"]) == (1, "/run/engine.sock")
    assert "the service helper" in check["reason"]


def test_a_dependency_whose_image_is_missing_still_has_its_ports_judged(measure):
    result = measure([f"image: {ABSENT}", "ports: ['5432:5432']"])
    assert (result.status, result.failed) == (1, {"loopback-ports"})
    assert not result.blocked
