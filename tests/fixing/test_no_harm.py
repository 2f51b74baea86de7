"""What would break a launch, or open its network, is withheld with its reason."""

import os
import re

import pytest

from conformance.images import derive, ensure_base
from tests.fixing import really
from tests.fixing.really import measured
from tests.harness import hardened
from tests.launch_files.projects import write
from tests.network.launches import HEALTHY, Project, crossings, network_image

GUARDED = """\
// The agent's box. Its firewall is set at each start.
{
  "image": "IMAGE",
  "runArgs": [
    "--cap-add=NET_ADMIN", // for iptables
    "--cap-add=NET_RAW",
    "--cap-add=SYS_PTRACE"
  ],
  "remoteUser": "agent",
  "mounts": [
    // So that a login outlives the container.
    "source=agent-settings-${devcontainerId},target=/home/agent/.agent,type=volume"
  ],
  "workspaceMount": "source=${localWorkspaceFolder},target=/workspace,type=bind",
  "workspaceFolder": "/workspace",
  "postStartCommand": "sudo /usr/local/bin/usual-firewall || true"
}
"""
NETWORK = (
    '[network]\nallow = ["api.github.com", "api.model.example", "registry.packages.example"]\n'
)


def left(result):
    return re.findall(r"^NOT MENDED  (.*)\n.*\n  why +(.*)", result.stdout, re.MULTILINE)


def with_a_firewall(engine, project):
    image = network_image(engine, "RUN install -d -o agent /home/agent /home/agent/.agent")
    write(project, {".devcontainer.json": GUARDED.replace("IMAGE", image)})
    return project / ".devcontainer.json"


def test_a_box_to_work_in_keeps_its_firewall_volumes_and_comments(docker, tmp_path):
    file = with_a_firewall(docker, tmp_path)
    before = file.read_text().splitlines()
    (tmp_path / "conformance.toml").write_text('profile = "development"\n')
    fixed = measured("fix --write", docker, tmp_path, "--devcontainer=.")
    assert fixed.status == 0
    assert "its firewall lets out no more than before" in fixed.stdout
    now = [line.rstrip(",") for line in file.read_text().splitlines()]
    assert [line for line in before if line.rstrip(",") not in now] == [
        '    "--cap-add=SYS_PTRACE"'
    ]
    assert (tmp_path / "conformance.toml").read_text() == 'profile = "development"\n'
    (tmp_path / "conformance.toml").write_text(f'profile = "development"\n{NETWORK}')
    after = measured("run", docker, tmp_path, "--devcontainer=.")
    assert all(promise.startswith("egress-") for promise in after.failed)
    assert "any" not in crossings(after)["egress-allow-list"]


@pytest.mark.slow
def test_hardening_does_not_take_a_firewall_away(docker, tmp_path):
    file = with_a_firewall(docker, tmp_path)
    fixed = measured("fix --write", docker, tmp_path, "--devcontainer=.")
    assert fixed.status == 1
    assert dict(left(fixed))["no-capabilities"] == "its firewall needs NET_ADMIN"
    assert 'profile = "development"' in fixed.stdout
    assert "no-new-privileges" not in file.read_text()
    (tmp_path / "conformance.toml").write_text(NETWORK)
    after = measured("run", docker, tmp_path, "--devcontainer=.")
    assert "any" not in crossings(after)["egress-allow-list"]


def test_a_change_that_ends_the_command_is_withheld_and_the_rest_is_made(docker, tmp_path):
    flags = [word for word in hardened("docker", tmp_path) if word != "--read-only"]
    command = ["sh", "-c", "touch /var/tmp/lock && sleep 600"]
    line = [*flags, "-p", "8010:8010", ensure_base(docker), *command]
    fixed = measured("fix", docker, tmp_path, "--", *line)
    ((promise, why),) = left(fixed)
    assert (fixed.status, promise) == (1, "read-only-root")
    assert "ends with status 1" in why
    assert "Read-only file system" in why
    offered = really.line_in(fixed.stdout)
    assert ("--read-only" in offered, "127.0.0.1:8010:8010" in offered) == (False, True)


def test_a_command_whose_files_are_not_there_vouches_for_nothing(docker, tmp_path):
    write(tmp_path, {"serve.sh": "sleep 600"})
    line = f"docker run -w /workspace -v .:/workspace --pids-limit 99 {ensure_base(docker)}"
    fixed = measured("fix", docker, tmp_path, "--", f"{line} sh serve.sh")
    assert fixed.status in (1, 77)
    assert "Corrected" not in fixed.stdout
    assert f"needs {tmp_path}/serve.sh; list it under `copy`" in fixed.stdout


@pytest.mark.slow
def test_a_home_with_the_images_programs_keeps_them(engine, tmp_path):
    image = derive(
        engine,
        "RUN echo me:x:1000:1000::/home/me:/bin/sh >>/etc/passwd && mkdir -p /home/me/bin"
        " && cp /bin/sleep /home/me/bin/serve && chown -R 1000:1000 /home/me",
    )
    flags = [word for word in hardened(engine.name, tmp_path) if word != "--read-only"]
    fixed = measured(
        "fix --write", engine, tmp_path, "--", *flags, image, "/home/me/bin/serve", 600
    )
    assert fixed.status == 0
    line = really.line_in(fixed.stdout)
    assert really.start_line(line, image, "/home/me/bin") == "works as 1000"
    assert measured("run", engine, tmp_path, "--", line).status == 0


def test_nothing_is_offered_or_written_that_could_not_be_measured(docker, tmp_path):
    text = "services:\n  agent:\n    image: localhost/not-built\n    ports: ['1:2']\n"
    write(tmp_path, {"compose.yaml": text})
    fixed = measured("fix --write", docker, tmp_path, "--compose=.")
    assert (fixed.status, (tmp_path / "compose.yaml").read_text()) == (77, text)
    assert "has no image localhost/not-built" in fixed.stdout
    assert "+++" not in fixed.stdout


@pytest.mark.slow
def test_a_user_whom_a_sidecars_firewall_lets_through_is_not_chosen(docker, tmp_path):
    project = Project(docker, tmp_path)
    rules = f"iptables -P OUTPUT DROP; iptables -A OUTPUT -m owner --uid-owner {os.getuid()}"
    wall = project.sidecar(
        ["sh", "-c", f"{rules} -j ACCEPT; touch /up; sleep 600"],
        cap_add=["NET_ADMIN"],
        user="0",
        healthcheck={"test": ["CMD", "test", "-e", "/up"], "interval": "1s"},
    )
    agent = project.agent(user="0", network_mode="service:wall", depends_on={"wall": HEALTHY})
    fixed = measured("fix", docker, tmp_path, *project.compose({"agent": agent, "wall": wall}))
    assert fixed.status == 1
    assert "its network rules change" in dict(left(fixed))["non-root"]
    assert f"{os.getuid()}:" not in fixed.stdout
