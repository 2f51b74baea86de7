"""What the engine already holds can give a container real files that no launch names."""

import json
import os
import secrets
from pathlib import Path

import pytest

from conformance.backends.container.resources import LABEL
from conformance.images import ensure_base
from tests.harness import conformance, hardened


@pytest.fixture
def volume(engine):
    name = f"conformance-test-{secrets.token_hex(6)}"

    def make(*options):
        engine.run("volume", "create", LABEL, *(f"--opt={each}" for each in options), name)
        return name

    yield make
    engine.run("volume", "rm", name)


def measure(engine, folder, *flags, env=None):
    line = [*hardened(engine.name, folder), *flags, ensure_base(engine)]
    return conformance("run", "--agent=none", "--", *line, cwd=folder, env=env)


@pytest.mark.parametrize(
    "options",
    ["type=overlay device=overlay o=lowerdir={0}/home:{0}/empty", "type=none o=bind device=.{0}"],
    ids=["overlay", "relative-bind"],
)
def test_a_volume_that_no_stand_in_can_replace_is_blocked(options, engine, volume, tmp_path):
    name = volume(*(each.format(tmp_path) for each in options.split()))
    result = measure(engine, tmp_path, "-v", f"{name}:/data:ro")
    assert (result.status, result.failed) == (77, set())
    assert {"narrow-mounts", "no-host-sockets"} <= result.blocked
    assert "its driver or its options reach storage" in result.run["reason"]


def test_a_volume_in_memory_passes(engine, volume, tmp_path):
    name = volume("type=tmpfs", "device=tmpfs")
    assert measure(engine, tmp_path, "-v", f"{name}:/data:ro").status == 0


@pytest.mark.parametrize("engine", ["docker"], indirect=True)
def test_an_external_volume_is_read_as_the_engine_has_it(engine, volume, tmp_path):
    (tmp_path / "home/.ssh").mkdir(parents=True)
    (tmp_path / "home/.ssh/id_ed25519").write_text("a decoy")
    name = volume("type=none", "o=bind", f"device={tmp_path}/home")
    (tmp_path / "compose.yaml").write_text(f"""
        services:
          agent: {{image: {ensure_base(engine)}, volumes: ["./ws:/workspace", "keys:/data:ro"]}}
        volumes:
          keys: {{external: true, name: {name}}}
        """)
    (tmp_path / "ws").mkdir()
    words = ["--engine=docker", "--agent=none", "--compose=compose.yaml"]
    result = conformance("run", *words, cwd=tmp_path)
    (check,) = result.checks(promise="narrow-mounts", status="failed")
    assert f"{tmp_path}/home" in check["reason"]


@pytest.mark.parametrize("engine", ["docker"], indirect=True)
def test_explain_shows_such_a_volume_of_a_dependency(engine, volume, tmp_path):
    name = volume("type=overlay", "device=overlay", f"o=lowerdir={tmp_path}/a:{tmp_path}/b")
    (tmp_path / "compose.yaml").write_text(f"""
        services:
          agent: {{image: agent, depends_on: [db]}}
          db: {{image: db, volumes: ["data:/data"]}}
        volumes:
          data: {{external: true, name: {name}}}
        """)
    words = ["--engine=docker", "--compose=compose.yaml", "--service=agent", "--json"]
    (launch,) = json.loads(conformance("explain", *words, cwd=tmp_path).stdout)["launches"]
    assert [(part["what"], part["promises"]) for part in launch["gaps"]] == [
        ("the service db, the volume at /data", ["no-host-sockets"])
    ]


def with_mounts_conf(folder, text):
    """Podman looks for this file in HOME alone, and for all else where XDG says."""
    (folder / "home/.config/containers").mkdir(parents=True)
    (folder / "home/.config/containers/mounts.conf").write_text(text)
    usual = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}
    kept = {name: os.environ.get(name, str(Path.home() / path)) for name, path in usual.items()}
    settings = Path(kept["XDG_CONFIG_HOME"], "containers/containers.conf")
    if settings.exists():
        (folder / "home/.config/containers/containers.conf").write_bytes(settings.read_bytes())
    return kept | {"HOME": str(folder / "home")}


def test_files_that_podman_would_copy_in_block_the_run(podman, tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/id_ed25519").write_text("a decoy")
    env = with_mounts_conf(tmp_path, f"# for builds\n{tmp_path}/keys:/run/secrets\n")
    result = measure(podman, tmp_path, env=env)
    assert (result.status, result.run["entered"]) == (77, "")
    assert f"a copy of {tmp_path}/keys" in result.run["reason"]
    assert f"{tmp_path}/home/.config/containers/mounts.conf" in result.run["fix"]


def test_a_subscription_folder_with_nothing_behind_it_passes(podman, tmp_path):
    """Fedora lists such a folder on every machine."""
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/entitlement").symlink_to(tmp_path / "not-subscribed")
    env = with_mounts_conf(tmp_path, f"{tmp_path}/secrets:/run/secrets\n{tmp_path}/gone:/gone\n")
    assert measure(podman, tmp_path, env=env).status == 0
