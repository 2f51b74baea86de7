"""A file in the wrong place is named as what it is, with the command that takes it."""

import os
from pathlib import Path

import pytest

from conformance.base.errors import BadInput
from conformance.launch.misplaced import kind_of, refuse_misplaced
from tests.harness import conformance
from tests.launch_files.projects import write

FILES = {
    "bin/Agent": ("#!/bin/sh\ncat <<END\nservices:\nEND\n", "a script", "--launcher -- bin/Agent"),
    "start.py": ("import os\n", "a script", "--launcher -- ./start.py"),
    "stack.yml": ("\ufeffservices:\r\n  a: {}\r\n", "a compose file", "--compose stack.yml"),
    "dev.json": ('// a note\n{"image": "a"}', "a devcontainer.json", "--devcontainer dev.json"),
    "a.container": ("[Container]\r\nImage=a\r\n", "a Quadlet unit", "--quadlet a.container"),
    "a.pod": ("[Pod]\n", "a Quadlet unit for a pod", "-- podman run"),
    "a.kube": ("[Kube]\nYaml=a\n", "a Quadlet unit for a Kubernetes manifest", "-- podman run"),
    "pod.yaml": ("---\napiVersion: v1\nkind: Pod\n", "a Kubernetes manifest", "-- podman run"),
    "Dockerfile": ("FROM a\n", "a Dockerfile", "conformance run IMAGE"),
}
PLACES = {
    "images": lambda name: [name],
    "line": lambda name: [name, "--yes"],
    "compose": lambda name: [Path(name)],
    "devcontainer": Path,
    "quadlet": Path,
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {name: text for name, (text, *_) in FILES.items()}))


@pytest.mark.parametrize("place", PLACES)
def test_each_kind_in_each_place(place):
    for name, (_, kind, command) in FILES.items():
        given = {place: PLACES[place](name)}
        if command.startswith(f"--{place} "):
            assert refuse_misplaced(**given) is None
            continue
        with pytest.raises(BadInput, match=f"^{name} is {kind}, not ") as refusal:
            refuse_misplaced(**given)
        assert command in str(refusal.value)


@pytest.mark.parametrize(
    ("line", "said"), [("bin/Agent --yes", "is a script"), ("sh bin/agent", "sh is a program")]
)
def test_a_pasted_line(line, said):
    with pytest.raises(BadInput, match=said):
        refuse_misplaced(line=[line])


@pytest.mark.parametrize(
    "given",
    [
        {"images": ["agent", "bin/agent", "bin/agent:latest", "bin"]},
        {"line": ["sudo", "docker", "run", "a"]},
        {"line": ["A=b podman run a"]},
        {"line": ["docker-compose", "up"]},
        {"line": ["docker run 'a"]},
        {"compose": [Path("direct.yml"), Path("as.json"), Path("absent"), Path()]},
    ],
)
def test_what_is_in_its_place_is_left_to_its_reader(tmp_path, given):
    direct = "#!/usr/bin/env -S docker compose -f\nservices: {}\n"
    as_json = '{"services": {"a": {"image": "a"}}}'
    write(tmp_path, {"bin/agent": "#!/bin/sh\n"})
    write(tmp_path, {"agent": "#!/bin/sh\n", "direct.yml": direct, "as.json": as_json})
    assert refuse_misplaced(**given) is None


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.sh")
    assert kind_of(tmp_path / "pipe.sh") is None


def test_the_command_exits_2(tmp_path):
    result = conformance("run", "--compose", "a.container", cwd=tmp_path)
    assert (result.status, "conformance run --quadlet a.container" in result.stderr) == (2, True)
