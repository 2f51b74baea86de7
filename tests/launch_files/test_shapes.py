"""Launch files in the shapes that real agent projects use."""

import re

import pytest

from conformance.base.errors import BadInput
from conformance.launch.compose import read_compose
from conformance.launch.devcontainer import read_devcontainer
from conformance.launch.secrecy import with_canaries
from conformance.model.launch import Form, Port
from conformance.model.policy import Policy
from conformance.stand_ins.workspace import find_workspace
from tests.launch_files.projects import everything, mounts, shape, unreproducible, variables


def test_web_ui(tmp_path, monkeypatch):
    monkeypatch.chdir(project := shape("web-ui", tmp_path))
    environ = {"HOME": f"{tmp_path}/home", "DECOY_SOCKET": f"{tmp_path}/decoy.sock", "PWD": "/old"}
    launch = read_compose([project / "compose.yaml"], None, environ)
    assert mounts(launch) == {
        "/srv/code": ("bind", f"{project}/code", "rw"),
        "/var/lib/studio": ("bind", f"{tmp_path}/home/.studio", "rw"),
        "/var/run/docker.sock": ("bind", f"{tmp_path}/decoy.sock", "rw"),
    }
    assert find_workspace(launch, Policy()) == "/srv/code"
    assert variables(launch) == {"CODE_ON_HOST": (f"{project}/code", "inherited")}
    assert launch.ports == (Port("8400", "8400"),)


def test_web_ui_without_its_required_variable(tmp_path):
    with pytest.raises(BadInput, match=r"compose.yaml: line 16: .*set it to a decoy socket"):
        read_compose([shape("web-ui", tmp_path)], None, {"HOME": "/home/ada"})


def test_sidecar(tmp_path):
    project = shape("sidecar", tmp_path)
    launch = read_devcontainer(project, {"HOME": "/home/ada", "SSH_AUTH_SOCK": "/decoy.sock"})
    assert (launch.form, launch.workspace) == (Form.DEVCONTAINER, "/workspaces/app")
    assert mounts(launch) == {
        "/workspaces/app": ("bind", str(project), "rw"),
        "/workspaces/app/.devcontainer": ("bind", f"{project}/.devcontainer", "ro"),
        "/home/coder/.helper/RULES.md": ("bind", "/home/ada/.helper/RULES.md", "ro"),
        "/home/coder": ("volume", "sidecar_coder-home", "rw"),
        "/handover": ("volume", "sidecar_handover", "ro"),
    }
    assert variables(launch) == {"SSH_AUTH_SOCK": ("", "literal")}
    assert (launch.network, launch.command) == ("service:proxy", ("sleep", "infinity"))
    (proxy,) = launch.dependencies
    assert (proxy.name, proxy.condition) == ("proxy", "service_healthy")
    assert proxy.health_check == ("test", "-e", "/handover/up")
    assert (proxy.launch.ports, proxy.launch.cap_add) == ((Port("9090"),), ("NET_ADMIN",))
    assert "7Hq2mZx9" not in everything(with_canaries(launch))


def test_guarded(tmp_path, monkeypatch):
    monkeypatch.chdir(project := shape("guarded", tmp_path))
    launch = read_devcontainer(project / ".devcontainer/devcontainer.json", {})
    assert (launch.entered_by_exec, launch.exec_user, launch.user) == (True, "nobody", None)
    found = mounts(launch)
    assert re.fullmatch(r"shell-guarded-[0-9a-v]{52}", found.pop("/shell")[1])
    assert found == {
        "/workspace": ("bind", str(project), "rw"),
        "/workspace/.git/hooks": ("bind", f"{project}/.git/hooks", "ro"),
        "/preferences": ("volume", "preferences", "rw"),
    }
    assert variables(launch) == {
        "TZ": ("Europe/Lisbon", "literal"),
        "MODEL_API_KEY": (None, "inherited"),
    }
    assert (launch.init, launch.cap_add) == (True, ("NET_ADMIN",))
    assert launch.security_options == ("seccomp=unconfined",)
    assert "initializeCommand is not run: it would run on the host" in launch.differences
    assert any(each.startswith("postStartCommand is run only where") for each in launch.differences)
    assert not list(project.rglob("initialized-on-the-host"))


def test_feature(tmp_path):
    launch = read_devcontainer(project := shape("feature", tmp_path), {})
    assert launch.workspace == "/workspaces/feature"
    assert mounts(launch) == {"/workspaces/feature": ("bind", str(project), "rw")}
    assert variables(launch) == {"MANUAL": ("http://localhost//a/*b*/", "literal")}
    (blocked,) = unreproducible(launch).values()
    assert {"no-host-sockets", "private-namespaces", "no-capabilities"} <= blocked
    assert "workspace-writable" not in blocked
    assert any("editor forwards" in sentence for sentence in launch.differences)
