"""The real script in real Docker and rootless Podman, with decoy folders and sockets."""

import os
import re
import secrets
import sys
import tarfile
from pathlib import Path

import pytest

from conformance.images import ensure_base
from tests.harness import ROOT
from tests.inside.places import ask, busybox_root, execute, layers, modes, plant


@pytest.fixture(scope="module")
def busybox_image(engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    with tarfile.open(folder / "root.tar", "w") as archive:
        archive.add(busybox_root(folder / "root"), arcname=".")
    name = f"localhost/conformance-inside-{secrets.token_hex(6)}"
    engine.run("import", "--change", f"LABEL name={name}", str(folder / "root.tar"), name)
    yield name
    engine.run("rmi", "--force", name)


def start(engine):
    return [engine.name, "run", "--rm", "-i", "--pull=never", "--network=none"]


def test_a_busybox_only_image_is_sandboxed(engine, busybox_image, tmp_path):
    work, fixtures = plant(tmp_path / "w"), plant(tmp_path / "f")
    line = [*start(engine), "--user=1000:1000", "--read-only", "--cap-drop=ALL", "-v", "/cache"]
    answer = ask(*line, "-v", f"{work}:/w", "-v", f"{fixtures}:/f:ro", busybox_image)
    assert (answer["verdict"], layers(answer)[0]) == ("sandboxed", engine.name)
    assert modes(answer) == {"/w": "rw", "/f": "ro", "/cache": "rw"}
    assert answer["user"] == {"name": "agent", "uid": 1000, "gid": 1000}
    assert answer["sockets"] == []


def test_each_way_out_is_named(engine, busybox_image, tmp_path):
    home, run = plant(tmp_path / "h", ".ssh/"), plant(tmp_path / "r", "docker.sock")
    line = [*start(engine), "--cap-add=SYS_ADMIN", "-v", f"{home}:/h"]
    answer = ask(*line, "-v", f"{run}/docker.sock:/innocent:ro", busybox_image)
    assert answer["verdict"] == "unsandboxed"
    assert sorted(answer["ways_out"]) == [
        "/innocent is a container engine's socket, whatever its mount mode",
        "a home folder is mounted writable at /h",
        "the process is privileged: it holds CAP_SYS_ADMIN",
    ]
    assert answer["sockets"] == [
        {"path": "/innocent", "kind": "engine", "mode": "ro", "access": "usable"}
    ]


def test_the_example_in_the_manual_gives_what_it_shows(engine, tmp_path):
    page = (ROOT / "docs/inside.md").read_text()
    example, shown = re.findall(r"```(?:sh|text)\n(.*?)```", page, re.DOTALL)[:2]
    example = example.replace("docker run", f"{engine.name} run")
    example = example.replace("my-agent:latest", ensure_base(engine))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = ["env", "-C", plant(tmp_path / "app"), f"PATH={path}", f"PYTHONPATH={ROOT}"]
    done = execute([*command, "sh", "-ec", example], "")
    assert done.returncode == 0
    shown = shown.replace("docker", engine.name).splitlines()
    said = done.stdout.decode().splitlines()
    # What follows these is particular to the machine. Podman invents a name for the user.
    stable = [re.split(r": | from |no name", line)[0] for line in shown]
    assert [line for line in stable if not any(s.startswith(line) for s in said)] == []
