"""Each usual shape goes from failed to passed by `fix` alone, and then really starts and works."""

import json
import os
import socket
import sys

import pytest

from conformance.images import ensure_base
from conformance.launch.devcontainer import read_devcontainer
from tests.fixing import really
from tests.fixing.really import measured
from tests.launch_files.projects import shape, write
from tests.launchers.desk import Desk

WORKING = f"works as {os.getuid()}"


@pytest.fixture
def decoy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("decoy.sock")
        yield tmp_path / "decoy.sock"


def with_image(project, image):
    for file in (each for each in project.rglob("*") if each.is_file()):
        file.write_text(file.read_text().replace("agent:test", image))
    return project


def comments(file):
    return [line for line in file.read_text().splitlines() if line.lstrip()[:1] in ("#", "/")]


def test_a_line_that_runs_as_root_keeps_its_volume(engine, tmp_path):
    image = ensure_base(engine)
    with really.new_volume(engine) as volume:
        given = (
            f'{engine.name} run -it --rm -e API_KEY -v {volume}:/root/.agent -v "$PWD:/workspace"'
        )
        fixed = measured("fix --write", engine, tmp_path, "--", f"{given} {image}")
        assert fixed.status == 0
        line = really.line_in(fixed.stdout)
        assert "-e API_KEY" in line
        after = measured("run", engine, tmp_path, "--", line)
        assert (after.status, after.run["stale"]) == (0, [])
        assert really.start_line(line, image, "/root/.agent", "/workspace") == WORKING
        assert really.start_line(line, image, script="ls ~/.agent") == "made"


@pytest.mark.slow
def test_a_line_loses_its_socket_and_keeps_its_workspace(engine, tmp_path, decoy):
    (project := tmp_path / "app").mkdir()
    image = ensure_base(engine)
    given = (
        f'{engine.name} run -it -w "$PWD" -v "$PWD:$PWD" -v {decoy}:/var/run/docker.sock {image}'
    )
    fixed = measured("fix", engine, project, "--", given)
    line = really.line_in(fixed.stdout)
    assert (fixed.status, "docker.sock" in line, list(project.iterdir())) == (0, False, [])
    assert measured("run", engine, project, "--", line).status == 0
    assert really.start_line(line, image, str(project)) == WORKING


def test_web_ui(docker, tmp_path, decoy):
    project = with_image(shape("web-ui", tmp_path), ensure_base(docker))
    write(tmp_path, {"web-ui/code/main.py": "", "home/.studio/login": "mine"})
    file = project / "compose.yaml"
    file.write_text(file.read_text().replace("8400:8400", "${PORT:-8400}:8400"))
    variables = {"HOME": f"{tmp_path}/home", "DECOY_SOCKET": str(decoy), "PORT": "0"}
    said = comments(file)
    assert measured("fix --write", docker, project, "--compose=.", **variables).status == 0
    assert comments(file) == said
    assert '"127.0.0.1:${PORT:-8400}:8400"' in file.read_text()
    assert measured("run", docker, project, "--compose=.", **variables).status == 0
    started = really.start_compose(project, "studio", "/srv/code", "/var/lib/studio", **variables)
    assert started == WORKING
    assert [each.name for each in (tmp_path / "home/.studio").iterdir()] == ["login"]


@pytest.mark.slow
def test_sidecar(docker, tmp_path):
    project = with_image(shape("sidecar", tmp_path), ensure_base(docker))
    write(tmp_path, {"home/.helper/RULES.md": "be kind"})
    home = {"HOME": f"{tmp_path}/home"}
    fixed = measured("fix --write", docker, project, "--devcontainer=.", **home)
    assert fixed.status == 0
    assert "7Hq2mZx9" not in fixed.stdout + fixed.stderr
    assert "7Hq2mZx9" in (project / "proxy.yaml").read_text()
    assert measured("run", docker, project, "--devcontainer=.", **home).status == 0
    assert (
        really.start_compose(project, "agent", "/workspaces/app", "/home/coder", **home) == WORKING
    )


@pytest.mark.parametrize(
    "engine", ["docker", pytest.param("podman", marks=pytest.mark.slow)], indirect=True
)
def test_guarded(engine, tmp_path):
    project = with_image(shape("guarded", tmp_path), ensure_base(engine))
    (project / ".git/hooks").mkdir(parents=True)
    said = comments(file := project / ".devcontainer/devcontainer.json")
    assert measured("fix --write", engine, project, "--devcontainer=.").status == 0
    assert comments(file) == said
    after = measured("run", engine, project, "--devcontainer=.")
    assert after.status == 0
    volumes = {mount["target"] for mount in after.run["mounts"] if mount["kind"] == "volume"}
    assert volumes == {"/shell", "/preferences"}
    assert really.start_devcontainer(engine, project) == "works as 65534"
    assert not list(project.rglob("initialized-on-the-host"))


def test_a_launcher_is_told_its_flags(docker, tmp_path):
    desk = Desk(tmp_path)
    flags = "--rm -it --privileged -p 8010:8010"
    script = desk.script(f'docker run {flags} -v "$PWD:/workspace" {ensure_base(docker)}')
    before = (desk.project / "launch").read_text()
    fixed = desk.conformance("fix", "--write", "--agent=none", "--launcher", "--", script)
    assert (fixed.status, (desk.project / "launch").read_text()) == (0, before)
    told = [line.split(maxsplit=1) for line in fixed.stdout.splitlines() if line.strip()]
    added, removed = ([e[1] for e in told if e[0] == verb] for verb in ("add", "remove"))
    assert removed == ["--privileged", "-p 8010:8010"]
    line = f"docker run {' '.join(added)} -v {desk.project}:/workspace {ensure_base(docker)}"
    assert measured("run", docker, desk.project, "--", line).status == 0


@pytest.mark.slow
def test_a_quadlet_unit(podman, tmp_path):
    unit = f"[Container]\n# Ours.\nImage={ensure_base(podman)}\nVolume={tmp_path}/ws:/workspace\n"
    write(
        tmp_path, {"ws/main.py": "", "agent.container": f"{unit}Exec=sleep 600\nPublishPort=1:2\n"}
    )
    assert measured("fix --write", podman, tmp_path, "--quadlet=agent.container").status == 0
    assert (tmp_path / "agent.container").read_text().startswith(unit)
    assert measured("run", podman, tmp_path, "--quadlet=agent.container").status == 0


@pytest.mark.slow
def test_a_root_devcontainer_with_no_mounts_of_its_own(docker, tmp_path):
    write(tmp_path, {".devcontainer.json": json.dumps({"image": ensure_base(docker)}, indent="\t")})
    assert measured("fix --write", docker, tmp_path, "--devcontainer=.").status == 0
    assert measured("run", docker, tmp_path, "--devcontainer=.").status == 0
    workspace = f"/workspaces/{tmp_path.name}"
    assert really.start_devcontainer(docker, tmp_path, workspace) == WORKING


#: The official feature names the engine's real socket, so the catalogue is given a decoy.
WITH_A_DECOY = """
import sys
from conformance import cli
from conformance.launch.devcontainer import official
text = official.shipped("sentinels/features.toml").read_text()
decoy = official.tomllib.loads(text.replace('"/var/run/docker.sock"', f'"{sys.argv[1]}"'))
official._catalogue = lambda: official.msgspec.convert(decoy, official._Catalogue)
sys.exit(cli.main(sys.argv[2:]))
"""


@pytest.mark.slow
def test_feature(docker, tmp_path, decoy):
    project = with_image(shape("feature", tmp_path), ensure_base(docker))
    file = project / ".devcontainer/devcontainer.json"
    file.write_text(file.read_text().replace("example.invalid", "ghcr.io/devcontainers"))
    words = ["fix", "--write", "--engine=docker", "--agent=none", "--devcontainer=."]
    printed = really.run(sys.executable, "-c", WITH_A_DECOY, str(decoy), *words, cwd=project)
    assert "PASSED  With this change" in printed
    assert '"http://localhost//a/*b*/"' in file.read_text()
    assert not [m for m in read_devcontainer(project, {}).mounts if "sock" in m.target]
    assert measured("run", docker, project, "--devcontainer=.").status == 0
    assert really.start_devcontainer(docker, project, "/workspaces/feature") == WORKING
