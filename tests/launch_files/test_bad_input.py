"""A broken file is refused with its name, its line and the cause."""

import os
import socket

import pytest

from conformance.base.errors import BadInput, Blocked
from conformance.launch.compose import read_compose
from conformance.launch.compose_program import find_compose
from conformance.launch.devcontainer import read_devcontainer
from tests.launch_files.projects import SECRET, compose, devcontainer, service, write


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("command: [a, b\nuser: x", r"line 5: .*flow sequence, from line 4"),
        ("user: a\n\tinit: true", r"line 5: indented with a tab"),
        ("user: *nobody", r"line 4: \*nobody names no anchor"),
        ("x-loop: &loop [*loop]", r"line 4: \*loop names no anchor"),
        ("user: \x01", r"line 4: holds a control character"),
        ("user: a\nuser: b", r"line 5: mapping key \"user\" already defined"),
        ("user: a\nread_onyl: true", r"line 5: .*read_onyl"),
        ("user: a\nports: 80", r"line 5: services.agent.ports must be"),
        ("ports:\n  - '80:80'\n  - '81:eighty'", r"line 6: .*eighty"),
        ("volumes:\n  - ./a:/a\n  - lost:/b", r"line 6: .*undefined volume lost"),
        ("user: a\nvolumes: ['./a:relative']", r"line 5: .*must be absolute"),
        ("user: a\ndepends_on: [ghost]", r"line 5: .*ghost"),
        ("user: a\nenv_file: gone.env", r"line 5: .*gone.env"),
        ("extends: {file: gone.yaml, service: a}", r"line 4: .*gone.yaml is not there"),
    ],
)
def test_a_broken_service(tmp_path, keys, said):
    with pytest.raises(BadInput, match=rf"^{tmp_path}/compose.yaml: {said}"):
        service(tmp_path, keys)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "compose.yaml: line 1: it is empty"),
        ("- a", "compose.yaml: line 1: expected a mapping"),
        ("name: a", "compose.yaml: line 1: it has no service"),
        ("include: [compose.yaml]", "compose.yaml: line 1: .* includes itself"),
        ("include: [part.yaml]", "part.yaml: line 4: .*colour"),
    ],
)
def test_a_broken_project(tmp_path, text, said):
    part = {"part.yaml": "services:\n  agent:\n    image: a\n    colour: red\n"}
    with pytest.raises(BadInput, match=said):
        compose(tmp_path, text, part, service=None)


@pytest.mark.parametrize(
    "read", [lambda p: read_compose([p], None, {}), lambda p: read_devcontainer(p, {})]
)
def test_what_is_no_file_is_never_waited_for(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path / "absent", tmp_path):
        with pytest.raises(BadInput, match=f"^{path}: "):
            read(path)


@pytest.mark.parametrize(
    "text",
    [
        "include: ['http://ADDRESS/a.git']",
        "include: [{path: ['${WHERE:-oci://ADDRESS/a}']}]",
        "services: {agent: {extends: {file: 'https://ADDRESS/a.git', service: a}}}",
    ],
)
def test_remote_files_are_never_fetched(tmp_path, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(Blocked, match="line 1: it names a remote file"):
            compose(tmp_path, text.replace("ADDRESS", address))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("version", "said"), [(None, "not installed"), ("1.29.2", "too old")])
def test_a_missing_compose_says_how_to_get_it(tmp_path, monkeypatch, version, said):
    if version:
        write(tmp_path, {"docker-compose": f"#!/bin/sh\necho {version}\n"})
        (tmp_path / "docker-compose").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Blocked, match=said) as blocked:
        find_compose()
    assert "docker-compose-plugin" in blocked.value.fix


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('"init": true "a": 1', "line 3, column 14: unexpected"),
        ('"name": "open', "line 3, column 9: the string that begins here is not closed"),
        ('"init": true} x', "line 3, column 15: unexpected 'x'"),
        ('"init": true /* open', "line 3, column 1.: the comment that begins here is not closed"),
        ('"name": "\\ud83d"', r"a \\u escape in it is half of a character"),
        ('"name": "\\ud83d",', r"line 3, column ..: a \\u escape in it is half of a character"),
        ('"privileged": "yes"', "line 3: privileged: expected `bool"),
        ('"runArgs": ["--init", 5]', r"line 3: runArgs\[1\]: expected `str`"),
        ('"runArgs": ["--user"]', "line 3: runArgs: --user needs a value"),
        ('"mounts": [{"source": "a"}]', r"line 3: mounts\[0\]: .*`target`"),
        ('"mounts": ["type=bind,src=${localEnv:NO},dst=/a"]', "line 3: mounts: .*variable unset"),
        ('"appPort": ["${localEnv:API_TOKEN}"]', "line 3: appPort: .*<secret>"),
        ('"workspaceFolder": "here"', "line 3: workspaceFolder: expected an absolute path"),
        ('"remoteUser": "${localEnv}"', "line 3: remoteUser: .*names no variable"),
        ('"dockerComposeFile": "a.yaml"', "line 3: dockerComposeFile: .*`service`"),
        ('"name": "\\u0000"', "a string in it holds a NUL"),
    ],
)
def test_a_broken_devcontainer(tmp_path, line, said):
    with pytest.raises(BadInput, match=rf"^{tmp_path}/.devcontainer/devcontainer.json: {said}"):
        devcontainer(tmp_path, f'{{\n"image": "a",\n{line}\n}}', API_TOKEN=SECRET)


@pytest.mark.parametrize(
    ("text", "said"), [("", "it is empty"), ("[]", "expected an object"), ("{}", "one of `image`")]
)
def test_a_devcontainer_that_names_nothing(tmp_path, text, said):
    with pytest.raises(BadInput, match=said):
        devcontainer(tmp_path, text)


def test_a_broken_label_names_its_image(tmp_path):
    with pytest.raises(BadInput, match=r"devcontainer\.metadata label of agent:test: mounts"):
        devcontainer(tmp_path, {}, label=[{"mounts": 1}])
