"""Which other services are judged, and what each engine and tool makes of the same file."""

import pytest

from conformance.backends.container.engine import Engine
from conformance.launch.compose import read_compose
from conformance.launch.podman import as_engine_reads
from conformance.launch.secrecy import with_canaries
from tests.launch_files.projects import (
    SECRET,
    compose,
    devcontainer,
    mounts,
    service,
    unreproducible,
    write,
)

PROJECT = """
services:
  agent: {{image: a, {agent}}}
  other: {{image: b, {other}}}
  third: {{image: c, networks: [two]}}
networks: {{one: {{internal: true}}, two: {{}}}}
volumes: {{data: {{}}}}
"""
ALONE = "network_mode: none"


def neighbours(folder, agent, other, **environ):
    launch = compose(folder, PROJECT.format(agent=agent, other=other), **environ)
    return [each.name for each in launch.neighbours if each.name == "other"]


@pytest.mark.parametrize(
    ("agent", "other", "reached"),
    [
        ("", "", True),
        ("", "depends_on: [agent]", True),
        ("networks: [one]", "networks: [one, two]", True),
        ("networks: [one]", "networks: [two]", False),
        (ALONE, "", False),
        (ALONE, "network_mode: 'service:agent'", True),
        ("network_mode: 'service:third'", "networks: [two]", True),
        ("network_mode: 'service:third'", "", False),
        (f"{ALONE}, ipc: host", "ipc: host", True),
        (f"{ALONE}, volumes: ['data:/a:ro']", "volumes: ['data:/b']", True),
        (f"{ALONE}, volumes: ['./ws:/a']", "volumes_from: [agent]", True),
        (f"{ALONE}, volumes: ['./ws:/a']", "volumes: ['./wsx:/a']", False),
        ("", "network_mode: host", True),
        ("", "networks: [two], ports: ['1:1']", True),
        ("", "networks: [two], ports: ['127.0.0.1:1:1']", False),
        ("", "profiles: [debug]", False),
        ("profiles: [dev]", "profiles: [dev]", True),
    ],
)
def test_what_the_agent_reaches(tmp_path, agent, other, reached):
    assert neighbours(tmp_path, agent, other) == ["other"] * reached


def test_a_profile_that_is_turned_on_runs(tmp_path):
    assert neighbours(tmp_path, "", "profiles: [debug]", COMPOSE_PROFILES="a,debug") == ["other"]


def test_a_neighbour_that_cannot_be_read_blocks_what_it_could_break(tmp_path):
    launch = compose(tmp_path, PROJECT.format(agent="", other="tmpfs: [relative]"))
    assert unreproducible(launch) == {"the other services": {"no-host-sockets", "loopback-ports"}}


def test_a_neighbours_secret_is_swapped_too(tmp_path):
    launch = compose(tmp_path, PROJECT.format(agent="", other=f"environment: [API_KEY={SECRET}]"))
    (variable,) = with_canaries(launch, {}).neighbours[0].launch.environment
    assert variable.secret and SECRET not in variable.value


def test_only_the_services_that_a_devcontainer_runs_count(tmp_path):
    write(tmp_path, {"compose.yaml": PROJECT.format(agent="", other="depends_on: [agent]")})
    settings = {"dockerComposeFile": "../compose.yaml", "service": "agent"}
    assert [each.name for each in devcontainer(tmp_path, settings).neighbours] == ["other"]
    assert devcontainer(tmp_path, settings | {"runServices": ["agent"]}).neighbours == ()


@pytest.mark.parametrize(
    "files",
    [
        {"docker-compose.override.yml": "services: {agent: {privileged: true}}"},
        {
            ".env": "COMPOSE_FILE=compose.yaml:more.yaml",
            "more.yaml": "services: {agent: {privileged: true}}",
        },
    ],
)
def test_a_folder_is_read_as_a_bare_compose_reads_it(tmp_path, files):
    write(tmp_path, {"compose.yaml": "services: {agent: {image: a}}", **files})
    assert read_compose([tmp_path], None, {}).privileged
    assert not read_compose([tmp_path / "compose.yaml"], None, {"COMPOSE_FILE": ""}).privileged


def test_the_files_of_the_next_launch_are_known(tmp_path):
    files = {".env": "A=1", "base.yaml": "services: {b: {image: b}}", "agent.env": "B=1"}
    keys = (
        "extends: {file: base.yaml, service: b}\nenv_file: [agent.env, {path: x, required: false}]"
    )
    names = {path.rpartition("/")[2] for path in service(tmp_path, keys, files=files).files}
    assert names == {"compose.yaml", "x", *files}


def test_every_network_is_kept(tmp_path):
    rest = "networks: {a: {external: true}, b: {internal: true}}"
    launch = service(tmp_path, "networks: [a, b]", rest)
    assert [(each.external, each.internal) for each in launch.networks] == [
        (True, False),
        (False, True),
    ]
    assert not launch.internal_network


def test_x_podman_keys_are_flags_on_podman_alone(tmp_path):
    launch = service(tmp_path, "x-podman.uidmaps: ['1000:0:1']\nx-podman.novel: 1")
    assert as_engine_reads(launch, Engine("docker")).flags == ()
    on_podman = as_engine_reads(launch, Engine("podman"))
    assert [(flag.name, flag.value) for flag in on_podman.flags] == [("--uidmap", "1000:0:1")]
    assert unreproducible(on_podman) == {"x-podman.novel": set()}


@pytest.mark.parametrize(
    "mount",
    [
        {"source": "/a", "target": "/x", "type": "bind,readonly"},
        {"source": "/a", "target": "/x,readonly", "type": "bind"},
    ],
)
def test_readonly_in_an_object_mount_counts_without_compose_and_not_with_it(tmp_path, mount):
    assert mounts(devcontainer(tmp_path, {"mounts": [mount]}))["/x"] == ("bind", "/a", "ro")
    write(tmp_path, {"compose.yaml": "services: {agent: {image: a}}"})
    settings = {"dockerComposeFile": "../compose.yaml", "service": "agent", "mounts": [mount]}
    assert mounts(devcontainer(tmp_path, settings)) == {mount["target"]: ("bind", "/a", "rw")}
