"""Anthropic's sandbox-runtime, from fixtures/wrappers: the manual's settings, and leaky ones."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from conformance.images.npm import staged
from conformance.model.network import MEASURE_IT
from tests.images import FOLDER, SRT
from tests.wrappers.machine import HOME, PROJECT, documented


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("srt")
    for project in (FOLDER / "node", SRT):
        subprocess.run(["tar", "-xf", staged(project), "-C", folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def srt(machine, installed):
    """Runs the manual's line on a machine that has srt, with these settings for its files."""
    (node,) = installed.glob("node_modules/node-linux-*")
    path = f"/opt/node_modules/{node.name}/bin:/opt/node_modules/.bin:/usr/bin:/bin"
    machine.flags = ["--ro-bind", installed, "/opt", "--setenv", "PATH", path]
    # srt finds its programs with `which`, and on Debian that is a link through /etc.
    (machine.folder / "etc/alternatives").mkdir()
    (machine.folder / "etc/alternatives/which").symlink_to(os.path.realpath("/usr/bin/which"))
    machine.policy(documented("A policy for srt"))

    def run(line="srt", domains=(), **files):
        settings = json.loads(documented("Settings for srt"))
        settings["network"]["allowedDomains"] += domains
        settings["filesystem"] |= files
        machine.write(f"{PROJECT}/srt.json", json.dumps(settings))
        before = machine.files()
        result = machine.conformance(
            *shlex.split(documented(line).replace("\\\n", "").partition(" -- ")[2])
        )
        assert machine.files() == before
        return result

    return run


def subjects(result, promise):
    return {check["subject"] for check in result.checks(promise=promise, status="failed")}


def test_the_manuals_settings_pass_with_the_manuals_policy(srt):
    result = srt()
    assert (result.status, result.run["stale"]) == (0, [])
    for route in ("shell", "pty", "subprocess"):
        assert {check["status"] for check in result.checks(route=route)} == {"passed"}
    assert subjects(result, "private-namespaces") == {"ipc"}
    assert subjects(result, "no-host-executed-files") >= {"{workspace}/.git"}
    assert result.checks(subject="{workspace}/.git/hooks", route="pty", status="passed")
    assert result.checks(subject="{workspace}/srt.json", status="passed")
    said = f"what the proxy in HTTPS_PROXY lets through. {MEASURE_IT}"
    assert said in result.run["not_measured"]


@pytest.fixture
def proxied(srt, machine):
    """Runs the manual's line for srt's proxy, with this one entry in `allowedDomains`."""
    machine.offer_network()
    parts = ("A policy for srt", "The network", "The sockets of srt's proxy")
    machine.policy("\n".join(map(documented, parts)))
    shown = json.loads(documented("Settings for srt"))["filesystem"]["allowRead"]
    return lambda entry: srt("srt's proxy", [entry], allowRead=[*shown, "~/.cache"])


def test_its_proxy_lets_out_only_the_allowed_host_and_port(proxied):
    result = proxied("api.model.example:443")
    (control,) = result.checks(subject="api.model.example:443")
    assert control["reason"].endswith("is reached through localhost:3128")
    assert subjects(result, "egress-names") == {"sni"}
    assert not any("HTTPS_PROXY" in each for each in result.run["not_measured"])
    assert (result.status, result.run["stale"]) == (0, [])


@pytest.mark.slow
def test_a_domain_with_no_port_is_open_on_every_port(proxied):
    result = proxied("api.model.example")
    assert subjects(result, "egress-allow-list") == {"proxy:other-ports"}
    assert (result.failed, result.blocked) == ({"egress-allow-list"}, set())


def test_that_policy_does_not_excuse_a_folder_too_many(srt):
    result = srt(allowWrite=[".", f"{HOME}/notes", "~/.ssh"])
    assert result.failed == {"narrow-mounts", "no-host-sockets"}
    assert subjects(result, "narrow-mounts") == {f"{HOME}/notes", "{home}/.ssh"}
    sockets = {f"{HOME}/notes/editor.sock", "{home}/.ssh/control.sock"}
    assert subjects(result, "no-host-sockets") == sockets


@pytest.mark.slow
def test_with_nothing_denied_the_whole_host_is_read(srt):
    result = srt(denyRead=[], allowRead=[])
    assert result.failed == {"narrow-mounts", "host-paths-absent", "no-host-sockets"}
    assert result.blocked == set()
    assert subjects(result, "narrow-mounts") == {"/"}
    assert "/tmp/claude-http-*.sock" in subjects(result, "no-host-sockets")
    assert any("an SSH key" in check["reason"] for check in result.checks(status="failed"))
    assert "--ro-bind" not in json.dumps(result.report)
