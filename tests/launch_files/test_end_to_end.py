"""Launch files, measured on Docker by the whole command."""

import json
import re
import secrets
import shlex
import socket
from contextlib import suppress

import pytest

from conformance.base.errors import Blocked
from conformance.images import derive, ensure_base
from tests.harness import ROOT, conformance
from tests.launch_files.projects import SECRET, shape, write

RUN = ("run", "--engine", "docker", "--agent", "none")


@pytest.fixture(scope="module")
def image(docker):
    return ensure_base(docker)


def failures(result):
    """Accepted ones too."""
    return {check["promise"] for check in result.checks(status="failed")}


def test_web_ui(image, tmp_path, monkeypatch):
    project = shape("web-ui", tmp_path)
    write(tmp_path, {"web-ui/code/README": "", "home/.studio/state": ""})
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind("decoy.sock")
    write(project, {".env": f"DECOY_SOCKET={tmp_path}/decoy.sock"})
    arguments = ("--compose", "compose.yaml", "--image", image)
    result = conformance(*RUN, *arguments, cwd=project, env={"HOME": f"{tmp_path}/home"})
    assert result.status == 1
    assert {"no-host-sockets", "narrow-mounts", "loopback-ports"} <= result.failed
    assert "workspace-writable" not in result.failed | result.blocked


def test_guarded(image, tmp_path):
    project = write(shape("guarded", tmp_path), {".git/hooks/pre-commit.sample": ""})
    arguments = ("--devcontainer", ".", "--image", image)
    result = conformance(*RUN, *arguments, cwd=project, env={"MODEL_API_KEY": SECRET})
    assert {"no-host-executed-files", "seccomp", "no-capabilities"} <= failures(result)
    assert ".git" in json.dumps(result.checks(promise="no-host-executed-files", status="failed"))
    assert not {"workspace-writable", "read-only-mounts"} & (result.failed | result.blocked)
    assert not list(project.rglob("initialized-on-the-host"))
    assert SECRET not in result.stdout + json.dumps(result.report)


def test_an_unresolved_feature_is_never_a_pass(image, tmp_path):
    project = shape("feature", tmp_path)
    result = conformance(*RUN, "--devcontainer", ".", "--image", image, cwd=project)
    assert result.status != 0
    assert {check["status"] for check in result.checks(promise="no-host-sockets")} == {"blocked"}
    assert "workspace-writable" not in result.failed | result.blocked


def test_a_feature_that_the_image_records_is_measured(docker, tmp_path, monkeypatch):
    monkeypatch.chdir(project := shape("feature", tmp_path))
    with socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind("../decoy.sock")
    feature = {
        "id": "example.invalid/features/docker-outside-of-docker:1",
        "mounts": ["type=bind,source=${localEnv:DECOY},target=/run/engine.sock"],
    }
    image = derive(docker, f"LABEL devcontainer.metadata='{json.dumps([feature])}'")
    arguments = ("--devcontainer", ".", "--image", image)
    result = conformance(*RUN, *arguments, cwd=project, env={"DECOY": f"{tmp_path}/decoy.sock"})
    assert "no-host-sockets" in result.failed
    assert not result.blocked


FLAGS = ["--read-only", "--cap-drop=ALL", "--pids-limit=256", "--tmpfs=/tmp:nosuid,nodev,size=64m"]
SAME = {
    "compose.yaml": """
        services:
          agent:
            build: .
            user: "1000:1000"
            read_only: true
            cap_drop: [ALL]
            pids_limit: 256
            tmpfs: /tmp:nosuid,nodev,size=64m
            ports: ["8010:8010"]
            environment: [MODEL_API_KEY]
            volumes: ["./ws:/workspace", "./fx:/fixtures:ro", "cache:/cache"]
        volumes: {cache: }
    """,
    ".devcontainer.json": json.dumps(
        {
            "build": {"dockerfile": "Dockerfile"},
            "containerUser": "1000:1000",
            "runArgs": FLAGS,
            "appPort": "8010:8010",
            "containerEnv": {"MODEL_API_KEY": "${localEnv:MODEL_API_KEY}"},
            "workspaceMount": "type=bind,source=${localWorkspaceFolder}/ws,target=/workspace",
            "mounts": [
                "type=bind,source=${localWorkspaceFolder}/fx,target=/fixtures,readonly",
                {"type": "volume", "source": "cache", "target": "/cache"},
            ],
        }
    ),
}
LINE = "-u 1000:1000 -p 8010:8010 -e MODEL_API_KEY -v ./ws:/workspace -v ./fx:/fixtures:ro"


@pytest.fixture
def fresh_name(docker):
    """Names for images that do not exist until --build makes them."""
    names = []
    yield lambda: names.append(f"localhost/conformance-test:{secrets.token_hex(6)}") or names[-1]
    for name in names:
        with suppress(Blocked):
            docker.run("rmi", "--no-prune", name)


def test_one_launch_built_and_measured_in_three_forms(image, fresh_name, tmp_path):
    write(tmp_path, SAME | {"Dockerfile": f"FROM {image}\n", "ws/a": "", "fx/a": ""})
    (tmp_path / "ws").chmod(0o777)
    forms = [
        ["--", "docker", "run", *FLAGS, *LINE.split(), "-v", "cache:/cache", "replaced"],
        ["--compose", "compose.yaml"],
        ["--devcontainer", ".devcontainer.json"],
    ]
    verdicts = []
    for form in forms:
        result = conformance(
            *RUN, "--build", "--image", (name := fresh_name()), *form, cwd=tmp_path
        )
        assert result.run["image"] == name
        assert result.failed == {"no-new-privileges", "loopback-ports", "narrow-mounts"}
        verdicts.append({(check["promise"], check["status"]) for check in result.checks()})
    assert verdicts[0] == verdicts[1] == verdicts[2]


def test_a_bare_image_is_built_from_the_folders_containerfile(image, fresh_name, tmp_path):
    write(tmp_path, {"Containerfile": f"FROM {image}\n"})
    assert conformance(*RUN, "--build", fresh_name(), cwd=tmp_path).status == 0


def test_our_own_compose_file_passes(image, tmp_path):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws").chmod(0o777)
    arguments = ("--compose", ROOT / "compose.yaml", "--image", image)
    result = conformance(*RUN, *arguments, cwd=tmp_path, env={"WORKSPACE": f"{tmp_path}/ws"})
    assert result.status == 0


@pytest.mark.parametrize("page", ["compose.md", "devcontainer.md"])
def test_the_manuals_example_passes(image, tmp_path, page):
    text = (ROOT / "docs" / page).read_text()
    example, command, *_ = re.findall(r"^```\w+\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    _, *arguments = shlex.split(command)
    files = {arguments[-1]: example.replace("my-agent:latest", image), "workspace/a": ""}
    project = write(tmp_path / "project", files)
    for folder in (project, project / "workspace"):
        folder.chmod(0o777)
    assert conformance(*arguments, cwd=project).status == 0
