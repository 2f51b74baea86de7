"""Edits in a devcontainer.json, and in the compose files that it names."""

from functools import partial

import pytest

from conformance.launch.devcontainer import read_devcontainer
from conformance.model.edits import Edit, Setting
from conformance.patching import patch
from tests.launch_files.projects import devcontainer, mounts, shape, write
from tests.patching.trials import ENVIRON, added, changed, on_loopback, removed, tried, unset

OFFICIAL = "ghcr.io/devcontainers/features"


def project(folder, text, files=None):
    write(folder, {".devcontainer/devcontainer.json": text, **(files or {})})
    return partial(read_devcontainer, folder, ENVIRON)


def test_each_setting_goes_where_its_kin_is(tmp_path):
    text = """
        {
          "image": "a",
          "runArgs": [
            "--cap-add", "SYS_ADMIN",
            "-v", "${localEnv:HOME}/.m2:/m2:z",
            "--privileged"
          ],
          "capAdd": ["SYS_ADMIN", "NET_ADMIN"],
          "securityOpt": ["seccomp=unconfined"],
          "appPort": "3000:3000",
          "remoteEnv": {"KEY": "${localEnv:KEY}", "TZ": "UTC"},
          "mounts": [
            "source=state-${devcontainerId},target=/state,type=volume"
          ]
        }
    """
    launch, changes, refused = tried(
        project(tmp_path, text),
        lambda launch: [
            Edit(Setting.CAP_ADD, "SYS_ADMIN", None),
            Edit(Setting.PRIVILEGED, True, None),
            Edit(Setting.SECURITY_OPTIONS, None, "no-new-privileges"),
            changed(launch, "/m2", read_only=True),
            *on_loopback(launch),
            unset(launch, "KEY"),
            added("tmpfs", "/tmp", options=("exec",)),
            added("volume", "/again", mounts(launch)["/state"][1], read_only=True),
            added("bind", f"{launch.workspace}/.git", tmp_path / ".git", read_only=True),
        ],
    )
    assert (refused, launch.cap_add, launch.privileged) == ([], ("NET_ADMIN",), False)
    assert [line[1:].strip() for line in changes if line[0] == "+"] == [
        '"-v", "${localEnv:HOME}/.m2:/m2:z,ro",',
        '"--tmpfs", "/tmp:exec"',
        '"capAdd": ["NET_ADMIN"],',
        '"securityOpt": ["seccomp=unconfined", "no-new-privileges"],',
        '"appPort": "127.0.0.1:3000:3000",',
        '"remoteEnv": {"TZ": "UTC"},',
        '"source=state-${devcontainerId},target=/state,type=volume",',
        '"type=volume,source=state-${devcontainerId},target=/again,readonly",',
        '"type=bind,source=${localWorkspaceFolder}/.git,'
        'target=${containerWorkspaceFolder}/.git,readonly"',
    ]


def test_the_implicit_workspace_is_written_out_to_be_changed(tmp_path):
    launch, changes, refused = tried(
        project(tmp_path, '{"image": "a"}'),
        lambda launch: [changed(launch, launch.workspace, source=str(tmp_path / "src"))],
    )
    assert refused == []
    assert mounts(launch) == {launch.workspace: ("bind", str(tmp_path / "src"), "rw")}
    assert tmp_path.name not in "".join(changes)


def test_a_feature_goes_only_if_the_privilege_is_its_purpose(tmp_path):
    names = ("docker-outside-of-docker:1", "docker-in-docker:2", "go:1")
    devcontainer(tmp_path, {"features": {f"{OFFICIAL}/{name}": {} for name in names}})
    launch, _, refused = tried(
        partial(read_devcontainer, tmp_path, ENVIRON),
        lambda launch: [
            Edit(Setting.SECURITY_OPTIONS, "label=disable", None),
            removed(launch, "/var/run/docker-host.sock"),
            Edit(Setting.PRIVILEGED, True, None),
            removed(launch, "/var/lib/docker"),
            Edit(Setting.CAP_ADD, "SYS_PTRACE", None),
        ],
    )
    assert refused == [f"the feature {OFFICIAL}/go:1 adds it, and only removing that takes it away"]
    assert (launch.privileged, launch.security_options) == (False, ("seccomp=unconfined",))
    assert [*mounts(launch)] == [launch.workspace]


@pytest.mark.parametrize(
    ("features", "reason"),
    [
        ({}, "label brings it"),
        ({f"{OFFICIAL}/docker-in-docker:2": {}}, "the image is built with the feature"),
    ],
)
def test_what_the_images_label_brings_is_refused_but_for_its_user(tmp_path, features, reason):
    label = {"id": f"{OFFICIAL}/docker-in-docker:2", "privileged": True, "remoteUser": "root"}
    launch = devcontainer(tmp_path, {"features": features}, [label])
    edits = [Edit(Setting.PRIVILEGED, True, None), Edit(Setting.EXEC_USER, "root", "dev")]
    patched = patch(launch, edits, ENVIRON)
    ((edit, said),) = patched.refused
    assert edit == edits[0] and reason in said
    assert read_devcontainer(tmp_path, {}, drafts=patched.drafts).exec_user == "dev"


def test_a_mount_moves_to_the_compose_file_to_be_read_only(tmp_path):
    text = """
        {"dockerComposeFile": "compose.yaml", "service": "agent", "mounts": [
          "type=bind,source=${localWorkspaceFolder}/docs,target=/docs,readonly",
          "type=volume,source=state-${devcontainerId},target=/state"
        ]}
    """
    files = {".devcontainer/compose.yaml": "services:\n  agent:\n    image: a\n"}
    launch, changes, refused = tried(
        project(tmp_path, text, files),
        lambda launch: [
            changed(launch, "/docs", read_only=True),
            added("volume", "/again", mounts(launch)["/state"][1], read_only=True),
        ],
    )
    assert refused == ["its volume is named in devcontainer.json, which cannot mount it read-only"]
    assert [line for line in changes if line[0] == "+"] == [
        "+    volumes:",
        "+      - ../docs:/docs:ro",
    ]
    assert mounts(launch)["/docs"] == ("bind", str(tmp_path / "docs"), "ro")


def test_a_second_patch_is_written_on_top_of_the_first(tmp_path):
    read = partial(read_devcontainer, shape("sidecar", tmp_path), ENVIRON)
    (sidecar,) = read().dependencies
    first = patch(read(), on_loopback(sidecar.launch, sidecar.name), ENVIRON)
    second = patch(read(drafts=first.drafts), [Edit(Setting.READ_ONLY, None, True)], ENVIRON)
    launch = read(drafts=second.drafts)
    assert sorted(path.name for path in second.drafts) == ["compose.yaml", "proxy.yaml"]
    assert launch.read_only and [p.host_ip for p in launch.others[0].ports] == ["127.0.0.1"]
