"""What a devcontainer.json, its features and its image's label become."""

import json
import os
from dataclasses import replace

import pytest

from conformance.base.errors import BadInput
from conformance.launch.devcontainer import read_devcontainer, with_image_metadata
from conformance.launch.secrecy import with_canaries
from conformance.model.launch import Port
from tests.launch_files.projects import (
    SECRET,
    devcontainer,
    everything,
    mounts,
    unreproducible,
    variables,
    write,
)

FEATURE = "example.invalid/features/engine:1"
SOCKET = {"type": "bind", "source": "/decoy/engine.sock", "target": "/run/engine.sock"}


def test_the_implicit_workspace_is_the_whole_repository(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    launch = devcontainer(tmp_path / "repo/a, é", {})
    assert mounts(launch) == {"/workspaces/repo": ("bind", f"{tmp_path}/repo", "rw")}
    assert launch.workspace == launch.workdir == "/workspaces/repo/a, é"


def test_a_workspace_mount_replaces_the_implicit_one(tmp_path):
    launch = devcontainer(tmp_path, {"workspaceMount": "source=code,target=/code"})
    assert (mounts(launch), launch.workspace) == ({"/code": ("volume", "code", "rw")}, "/code")
    assert devcontainer(tmp_path, {"workspaceMount": ""}).mounts == ()


@pytest.mark.parametrize("name", [".devcontainer.json", ".devcontainer/rust/devcontainer.json"])
def test_the_project_is_found_from_each_usual_place(tmp_path, name):
    write(tmp_path, {name: '\ufeff{\r\n\t"image": "a", // \\ "\r\n}\r\n'})
    assert read_devcontainer(tmp_path, {}).project == tmp_path
    assert read_devcontainer(tmp_path / name, {}).project == tmp_path


def test_a_volume_can_be_named_after_a_folder_with_spaces_and_accents(tmp_path):
    name = "${localWorkspaceFolderBasename}"
    written = [f"source={name}-1,target=/{name}", {"source": f"{name}-2", "target": "/b"}]
    launch = devcontainer(tmp_path / "my café", {"mounts": written, "workspaceMount": ""})
    assert mounts(launch) == {
        "/my café": ("volume", "myxcafx-1", "rw"),
        "/b": ("volume", "myxcafx-2", "rw"),
    }


def test_several_devcontainers_are_listed(tmp_path):
    write(tmp_path, {f".devcontainer/{name}/devcontainer.json": "{}" for name in "ab"})
    with pytest.raises(BadInput, match=r"a/devcontainer.json, .*b/devcontainer.json"):
        read_devcontainer(tmp_path, {})


def test_run_args_override_the_container_user_but_not_the_remote_one(tmp_path):
    launch = devcontainer(tmp_path, {"containerUser": "a", "remoteUser": "b", "runArgs": ["-uc"]})
    assert (launch.user, launch.exec_user) == ("c", "b")


@pytest.mark.parametrize(
    ("settings", "host_uid", "follows"),
    [
        ({"remoteUser": "node"}, 1001, True),
        ({"remoteUser": "node"}, 0, False),
        ({"remoteUser": "node", "updateRemoteUserUID": False}, 1001, False),
        ({"remoteUser": "root"}, 1001, False),
        ({"containerUser": "1000:1000"}, 1001, False),
    ],
)
def test_only_a_named_user_takes_the_hosts_ids(tmp_path, monkeypatch, settings, host_uid, follows):
    monkeypatch.setattr(os, "getuid", lambda: host_uid)
    assert devcontainer(tmp_path, settings).user_follows_host is follows


def test_the_command_only_waits_unless_told_otherwise(tmp_path):
    assert devcontainer(tmp_path, {}).entrypoint == ("/bin/sh",)
    own = devcontainer(tmp_path, {"overrideCommand": False})
    assert (own.entrypoint, own.command) == (None, None)


def test_only_a_numeric_app_port_is_on_loopback(tmp_path):
    launch = devcontainer(tmp_path, {"appPort": [3000, "80:8080"], "forwardPorts": [1, "db:2"]})
    assert launch.ports == (Port("3000", "3000", "127.0.0.1"), Port("8080", "80"))
    assert any(text.startswith("forwardPorts (1, db:2)") for text in launch.differences)


def test_unknown_flags_block_and_unknown_keys_are_named(tmp_path):
    launch = devcontainer(tmp_path, {"runArgs": ["--share-home"], "runargs": ["--read-only"]})
    assert (unreproducible(launch), launch.read_only) == ({"--share-home": set()}, False)
    assert "runargs is ignored: a devcontainer has no such key" in launch.differences


def test_variables(tmp_path):
    settings = {
        "containerEnv": {"A": "${env:PLACE}", "B": "${localEnv:NO:x:y}", "C": 5, "D": "${other}"},
        "remoteEnv": {"E": "${containerEnv:B}!", "PATH": "${containerEnv:PATH}:/a", "F": None},
        "runArgs": ["-e", "G=${localEnv:PLACE}", "--env=H=written"],
    }
    assert variables(devcontainer(tmp_path, settings, PLACE="home")) == {
        "A": ("home", "inherited"),
        "B": ("x:y", "literal"),
        "C": ("5", "literal"),
        "D": ("${other}", "literal"),
        "E": ("x:y!", "inherited"),
        "G": ("home", "inherited"),
        "H": ("written", "literal"),
    }


def test_no_secret_survives_and_blanking_one_for_the_editor_does_not_hide_it(tmp_path):
    key = "${localEnv:API_TOKEN}"
    settings = {
        "containerEnv": {"API_TOKEN": key},
        "remoteEnv": {"API_TOKEN": "", "NOTE": f"is {key}"},
        "runArgs": [f"--hostname={key}"],
        "postCreateCommand": f"login {SECRET}",
    }
    launch = with_canaries(devcontainer(tmp_path, settings, API_TOKEN="plum"), {})
    assert "plum" not in everything(launch)
    assert SECRET not in everything(launch)
    assert [v.name for v in launch.environment if v.secret] == ["API_TOKEN", "NOTE"]


def test_a_build(tmp_path):
    build = {"dockerfile": "Dockerfile", "context": "..", "args": {"A": "${localEnv:API_TOKEN}"}}
    launch = devcontainer(tmp_path / "My App", json.dumps({"build": build}), API_TOKEN=SECRET)
    assert launch.image.startswith("vsc-myapp-")
    assert launch.build.file == tmp_path / "My App/.devcontainer/Dockerfile"
    assert (launch.build.context, launch.build.arguments[0].value) == (tmp_path / "My App", SECRET)


def test_the_label_lies_under_the_file(tmp_path):
    label = [
        {"remoteUser": "first", "privileged": True, "capAdd": ["SYS_PTRACE"], "mounts": [SOCKET]},
        {"remoteUser": "second", "containerUser": "image", "containerEnv": {"A": "1", "B": "1"}},
        {"mounts": ["source=old,target=/data"], "postCreateCommand": "make", "runArgs": ["-P"]},
    ]
    settings = {
        "privileged": False,
        "capAdd": ["NET_RAW"],
        "containerUser": "file",
        "containerEnv": {"B": "2"},
        "mounts": ["source=new,target=/data/"],
    }
    launch = devcontainer(tmp_path, settings, label)
    assert (launch.privileged, launch.cap_add) == (True, ("SYS_PTRACE", "NET_RAW"))
    assert (launch.user, launch.exec_user, launch.publish_all) == ("file", "second", False)
    assert variables(launch) == {"A": ("1", "literal"), "B": ("2", "literal")}
    assert mounts(launch)["/data"][1] == "new"
    assert mounts(launch)["/run/engine.sock"][1] == "/decoy/engine.sock"
    assert any(each.startswith("postCreateCommand is not run") for each in launch.differences)


def test_the_label_keeps_an_image_that_was_given_in_place_of_the_files(tmp_path):
    launch = replace(devcontainer(tmp_path, {}), image="other")
    merged = with_image_metadata(launch, {"devcontainer.metadata": '{"init": true}'}, {})
    assert (merged.image, merged.init) == ("other", True)


@pytest.mark.parametrize(
    ("recorded", "resolved"),
    [(FEATURE, True), (FEATURE.replace(":1", ":2"), False), ("example.invalid/engine:1", False)],
)
def test_only_the_same_feature_in_the_label_resolves_it(tmp_path, recorded, resolved):
    launch = devcontainer(tmp_path, {"features": {FEATURE: {}}}, [{"id": recorded}])
    assert list(unreproducible(launch)) == ([] if resolved else [f"the feature {FEATURE}"])


def test_a_local_feature_is_read_and_what_it_needs_is_not_assumed(tmp_path):
    feature = {"id": "tool", "mounts": [SOCKET], "capAdd": ["BPF"], "dependsOn": {FEATURE: {}}}
    write(tmp_path, {".devcontainer/tool/devcontainer-feature.json": json.dumps(feature)})
    launch = devcontainer(tmp_path, {"features": {"./tool": {}, "./absent": {}}})
    assert "/run/engine.sock" in mounts(launch)
    assert launch.cap_add == ("BPF",)
    assert set(unreproducible(launch)) == {"the feature ./absent", f"the feature {FEATURE}"}


def test_the_compose_form_starts_every_service_unless_some_are_named(tmp_path):
    project = """
        services:
          app: {build: ., user: compose, volumes: ["..:/code"]}
          db: {image: db, ports: ["5432:5432"]}
          after: {image: after, network_mode: "service:app"}
          manual: {image: manual, profiles: [manual]}
    """
    folder = write(tmp_path / "shop", {".devcontainer/compose.yaml": project})
    settings = {"dockerComposeFile": "compose.yaml", "service": "app", "containerUser": "file"}
    launch = devcontainer(folder, settings | {"capAdd": ["BPF"], "runArgs": ["--read-only"]})
    assert (launch.image, launch.user) == ("shop_devcontainer-app", "file")
    assert (launch.cap_add, launch.read_only, launch.entrypoint) == (("BPF",), False, None)
    assert (launch.project, launch.workspace) == (folder, None)
    assert [each.name for each in launch.dependencies] == ["db"]
    assert devcontainer(folder, settings | {"runServices": ["app"]}).dependencies == ()
