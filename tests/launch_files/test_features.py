"""What the official devcontainer features add, and which of them block."""

import tomllib

import pytest

from conformance.base.shipped import shipped
from conformance.launch.devcontainer.official import official_feature
from tests.launch_files.projects import devcontainer, mounts, unreproducible

OFFICIAL = "ghcr.io/devcontainers/features"
REFUSING = {"securityOpt": ["no-new-privileges"]}


def having(folder, name, label=None, **settings):
    return devcontainer(folder, {"features": {f"{OFFICIAL}/{name}": {}}} | settings, label)


@pytest.mark.parametrize("tag", ["", ":latest", ":1", ":1.0", ":1.0.9", ":1.99.0"])
def test_github_cli_blocks_and_adds_nothing(tmp_path, tag):
    launch, plain = having(tmp_path, f"github-cli{tag}"), devcontainer(tmp_path, {})
    assert launch.unreproducible == ()
    assert (launch.mounts, launch.cap_add, launch.privileged) == (plain.mounts, (), False)
    assert "github-cli" in launch.not_measured[0]


@pytest.mark.parametrize(
    "reference",
    [
        f"{OFFICIAL}/github-cli:2",
        f"{OFFICIAL}/github-cli:0",
        f"{OFFICIAL}/github-cli:dev",
        f"{OFFICIAL}/github-cli@sha256:{'1' * 64}",
        f"{OFFICIAL}/novel:1",
        f"{OFFICIAL}/other/github-cli:1",
        "ghcr.io/somebody/features/github-cli:1",
        "github-cli",
    ],
)
def test_any_other_reference_blocks(tmp_path, reference):
    launch = devcontainer(tmp_path, {"features": {reference: {}}})
    assert "no-host-sockets" in unreproducible(launch)[f"the feature {reference}"]


def test_mounts_and_privileges_are_added_and_traced(tmp_path):
    outside = having(tmp_path, "docker-outside-of-docker:1")
    assert mounts(outside)["/var/run/docker-host.sock"] == ("bind", "/var/run/docker.sock", "rw")
    inside = having(tmp_path, "docker-in-docker:2")
    assert inside.privileged
    assert "${" not in mounts(inside)["/var/lib/docker"][1]
    go = having(tmp_path, "go:1")
    assert (go.cap_add, go.init) == (("SYS_PTRACE",), True)
    assert "seccomp=unconfined" in go.security_options
    assert any("go:1 adds the capability SYS_PTRACE" in each for each in go.differences)


@pytest.mark.parametrize(("tag", "has_it"), [("1.2.0", False), ("1.2", False), ("1", True)])
def test_a_pinned_release_adds_what_it_did_then(tmp_path, tag, has_it):
    assert ("/nix" in mounts(having(tmp_path, f"nix:{tag}"))) == has_it


@pytest.mark.parametrize(
    ("name", "settings", "blocked"),
    [
        ("common-utils:2", {}, ["non-root"]),
        ("common-utils:2", REFUSING, []),
        ("common-utils:2", {"runArgs": ["--security-opt=no-new-privileges=false"]}, ["non-root"]),
        ("sshd:1", {}, ["no-baked-secrets", "non-root"]),
        ("sshd:1", REFUSING, ["no-baked-secrets"]),
    ],
)
def test_an_install_script_that_the_image_lacks_is_not_a_pass(tmp_path, name, settings, blocked):
    launch = having(tmp_path, name, **settings)
    assert [promise for part in launch.unreproducible for promise in part.promises] == blocked
    built = having(tmp_path, name, [{"id": f"{OFFICIAL}/{name}"}], **settings)
    assert built.unreproducible == ()


def test_every_listed_release_is_found_and_read(tmp_path):
    listed = tomllib.loads(shipped("sentinels/features.toml").read_text())["features"]
    for name, entries in listed.items():
        for entry in entries:
            for version in (entry["first"], entry["last"]):
                assert official_feature(f"{OFFICIAL}/{name}:{version}").first == entry["first"]
            launch = having(tmp_path, f"{name}:{entry['last']}")
            assert all(len(part.promises) == 1 for part in launch.unreproducible)
