"""Which line of a launch's files a check points at. An expected line ends in @ and a name."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from conformance.images import ensure_base
from conformance.launch.compose import read_compose
from conformance.launch.devcontainer import read_devcontainer
from conformance.launch.quadlet import read_quadlet
from conformance.launch.run_line import read_run_line
from conformance.model.launch import Form, Launch
from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Run
from conformance.run.placing import placed
from tests.harness import ROOT, conformance
from tests.launch_files.projects import write
from tests.launch_files.test_quadlet import GENERATOR

_MARK = re.compile(r" +@(\w+)$")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def marked(files):
    """Writes the files without their marks, and gives the mark of each place."""
    marks = {}
    for name in files:
        lines = (write(Path.cwd(), files) / name).read_text().split("\n")
        marks |= {(name, n): m[1] for n, line in enumerate(lines, 1) if (m := _MARK.search(line))}
        files = files | {name: "\n".join(_MARK.sub("", line) for line in lines)}
    write(Path.cwd(), files)
    return marks


def check(named, **fields):
    """From "PROMISE SUBJECT", where the subject may start with another service's name."""
    promise, _, key = named.partition(" ")
    subject = re.sub(r"^\w+:", "", key)
    fields = {"id": f"{promise}:test:{key}", "subject": subject, "status": Status.FAILED} | fields
    return Check(promise=Promise(promise), **fields)


def run_of(*checks):
    return Run(engine="docker", image="a", status=Status.FAILED, checks=checks)


def assert_places(marks, launch, expected, asked=None):
    run = placed(run_of(*map(check, expected)), launch, asked)
    assert run.notes == ()
    places = [(each.file, each.line) for each in run.checks]
    assert dict(zip(expected, (marks.get(p, p) for p in places), strict=True)) == expected


def test_compose_with_overrides_includes_extends_anchors_and_variables():
    marks = marked(
        {
            "compose.yaml": """
                include: [parts/db.yaml]
                x-common: &common
                  security_opt:
                    - no-new-privileges:true
                    - seccomp:unconfined  @seccomp
                services:
                  agent:  @agent
                    <<: *common
                    extends: {file: base.yaml, service: agent}
                    image: agent:test  @image
                    depends_on: [db]
                    user: "1000"
                    # pid: host
                    cap_add:  @capabilities
                      - SYS_ADMIN
                    ports:
                      - 127.0.0.1:80:80
                      - "8080:80"  @short
                      - target: 53  @long
                        protocol: udp
                      - 9000-9002:9000-9002  @range
                    environment:
                      PLAIN: x
                      API_KEY: ${API_KEY:-none}  @key
                    volumes:
                      # - ./old:/data
                      - .:/work  @work
                      - ./data:/data:ro
                      - ${A:-${B:-./a}}:${TARGET:-/unused}/  @variable
                      - type: bind  @nested
                        source: ./keys
                        target: /work/keys
                    env_file: keys.env  @file
                    tmpfs: /tmp  @scratch
                    secrets: [token]  @secret
                secrets: {token: {file: ./token}}
                """,
            ".env": "TARGET=/filled\n",
            "keys.env": "TOKEN=decoy\n",
            "base.yaml": """
                services:
                  agent:
                    ipc: host  @ipc
                    volumes: ["./base:/base", "./base:/work"]  @base
                """,
            "parts/db.yaml": """
                services:
                  db:  @db
                    image: db
                    privileged: true  @privileged
                    ports: ["80"]  @theirs
                    volumes:
                      - ./decoy.sock:/data  @socket
                """,
            "more.yaml": """
                services:
                  agent:
                    user: root  @user
                    volumes:
                      - ./data:/data  @override
                """,
        }
    )
    launch = read_compose([Path("compose.yaml"), Path("more.yaml")], "agent", {})
    expected = {
        "narrow-mounts /data": "override",
        "narrow-mounts /base": "base",
        "narrow-mounts /filled": "variable",
        "no-host-executed-files /work/.git/hooks": "work",
        "no-visible-secrets /work/keys/id_rsa": "nested",
        "no-visible-secrets /run/secrets/token": "secret",
        "no-visible-secrets API_KEY": "key",
        "no-visible-secrets TOKEN": "file",
        "scratch-limits /tmp": "scratch",
        "loopback-ports 80/tcp": "short",
        "loopback-ports 53/udp": "long",
        "loopback-ports 9001/tcp": "range",
        "loopback-ports db:80/tcp": "theirs",
        "no-host-sockets db:/data": "socket",
        "private-namespaces db:privileged": "privileged",
        "private-namespaces db:pid": "db",
        "private-namespaces ipc": "ipc",
        "private-namespaces pid": "agent",
        "no-capabilities": "capabilities",
        "seccomp": "seccomp",
        "non-root": "user",
        "no-baked-secrets KEY": "image",
        "read-only-root /": "agent",
        "process-limit": "agent",
    }
    assert_places(marks, launch, expected)


def test_a_devcontainer_and_its_features():
    marks = marked(
        {
            ".devcontainer/devcontainer.json": """
                // "image": "old", [
                {
                  "customizations": {"a": {"mounts": [], "image": "http://x/*"}},
                  "image": "agent:test",  @image
                  /* "capAdd": ["SYS_ADMIN"],
                     "remoteUser": "root" */
                  "remoteUser": "root",  @user
                  "features": {
                    "ghcr.io/devcontainers/features/docker-outside-of-docker:1": {},  @feature
                    "example.invalid/unknown": {},  @unknown
                  },
                  "runArgs": [
                    "--cap-add=NET_ADMIN",  @capability
                    // "--ipc=host",
                    "--ipc", "host",  @ipc
                    "-v",
                    "${localWorkspaceFolder}/a:/a",  @volume
                  ],
                  "mounts": [
                    "source=history,target=${containerWorkspaceFolder}/h,type=volume",  @text
                    {  @object
                      "source": "/srv", "target": "/srv", "type": "bind"},
                  ],
                  'securityOpt': ["apparmor=unconfined"],  @option
                  "appPort": [3000,
                    "3001:3001"],  @port
                  "containerEnv": {"A": "b",
                    "API_KEY": "${localEnv:API_KEY}"},  @key
                }
                """
        }
    )
    launch = read_devcontainer(Path(), {})
    expected = {
        "non-root": "user",
        "no-host-sockets /var/run/docker-host.sock": "feature",
        "no-capabilities": "capability",
        "private-namespaces ipc": "ipc",
        "narrow-mounts /a": "volume",
        f"narrow-mounts {launch.workspace}/h": "text",
        "narrow-mounts /srv": "object",
        "security-module apparmor": "option",
        "loopback-ports 3001/tcp": "port",
        "no-visible-secrets API_KEY": "key",
        "no-new-privileges": "image",
        f"no-host-executed-files {launch.workspace}/.git": "image",
    }
    assert_places(marks, launch, expected)
    doubted = check("seccomp", status=Status.BLOCKED, reason=launch.unreproducible[0].reason)
    (doubted,) = placed(run_of(doubted), launch).checks
    assert marks[doubted.file, doubted.line] == "unknown"


def test_a_devcontainer_on_compose_points_at_whichever_file_has_the_cause(monkeypatch):
    marks = marked(
        {
            "app/.devcontainer.json": """
                {"dockerComposeFile": "compose.yaml", "service": "agent",
                 "runArgs": ["--cap-add=SYS_ADMIN", "-v", "/srv:/a"],
                 "mounts": ["source=/srv,target=/b,type=bind"]}  @own
                """,
            "app/compose.yaml": """
                services:
                  agent:  @agent
                    image: agent:test
                    volumes: ["/srv:/a", "/srv:/b"]  @composed
                """,
        }
    )
    monkeypatch.chdir("app")
    expected = {"narrow-mounts /a": "composed", "narrow-mounts /b": "own", "seccomp": "agent"}
    assert_places(marks, read_devcontainer(Path(), {}), expected)


def test_a_quadlet_with_a_drop_in_and_a_unit_that_it_needs():
    marks = marked(
        {
            "agent.container": """
                [Unit]
                Requires=db.service
                [Container]  @start
                Image=localhost/a
                # Volume=/old:/data
                Volume=%h/my data:/data  @volume
                AddCapability=NET_ADMIN NET_RAW  @capability
                PodmanArgs=--memory 1g \\
                    --ipc=host  @ipc
                User=1000
                [Service]
                User=0
                """,
            "agent.container.d/more.conf": "[Container]\nUser=0  @user\n",
            "db.container": "[Container]\nImage=localhost/b\nPublishPort=5432:5432  @port\n",
        }
    )
    expected = {
        "narrow-mounts /data": "volume",
        "no-capabilities": "capability",
        "private-namespaces ipc": "ipc",
        "non-root": "user",
        "loopback-ports db:5432/tcp": "port",
        "read-only-root /": "start",
    }
    assert_places(marks, read_quadlet(Path("agent.container"), GENERATOR), expected)


def launched(program, line):
    """The launch that a launcher would give, and the one that asks for that launcher."""
    Path(program).chmod(0o755)
    launch = replace(read_run_line([line], Path.cwd(), {}), form=Form.LAUNCHER)
    return launch, Launch(program, Form.LAUNCHER, Path.cwd(), wrapper=(f"./{program}",))


def test_a_shell_launcher_and_what_it_sources():
    marks = marked(
        {
            "bin/launch": """
                #!/bin/bash
                . "$(dirname "$0")/flags.sh"
                INSIDE=/home/agent
                docker run --rm --privileged "$IMAGE" true
                if [[ $SAFE ]]; then
                    args+=(-v "$HOME/.ssh:$INSIDE/.ssh:ro")
                else
                    args+=(-v "$HOME/.ssh:$INSIDE/.ssh")  @keys
                fi
                docker run -it "${FLAGS[@]}" "${args[@]}" \\  @start
                    -p "$PORT:3000" \\  @port
                    --mount "type=bind,source=$(pwd),target=/work" a  @work
                add_mount "$HOME/.aws" "$INSIDE/.aws" ro  @function
                args+=(-v "$source:$target")
                # args+=(--ipc=host)
                echo "this has --ipc=host"
                cat <<EOF
                  --ipc host
                EOF
                """,
            "bin/flags.sh": "FLAGS=(--cap-add SYS_PTRACE)  @capability\n",
        }
    )
    launch, asked = launched(
        "bin/launch",
        "docker run --cap-add SYS_PTRACE --ipc=host -v /k:/home/agent/.ssh -v /w:/work -p 1:3000 "
        "-v /k:/home/agent/.aws:ro -v /k:/unwritten a",
    )
    expected = {
        "narrow-mounts /home/agent/.ssh": "keys",
        "narrow-mounts /home/agent/.aws": "function",
        "narrow-mounts /unwritten": "start",
        "no-host-executed-files /work/.git": "work",
        "loopback-ports 3000/tcp": "port",
        "no-capabilities": "capability",
        "private-namespaces ipc": "start",
        "seccomp": "start",
    }
    assert_places(marks, launch, expected, asked)


def test_a_launcher_in_another_language_and_one_that_calls_compose():
    marks = marked(
        {
            "box.py": """
                #!/usr/bin/env python3
                flags = ["--network","host"]  @network
                flags += ["-v", f"{home}/.aws:/aws"]  @mount
                """,
            "up": "#!/bin/sh\ndocker compose run agent\n",
            "compose.yaml": "services:\n  agent:  @agent\n    volumes: [/k:/aws]  @composed\n",
        }
    )
    launch, asked = launched("box.py", "docker run --network host -v /k:/aws a")
    expected = {"no-network": "network", "narrow-mounts /aws": "mount", "seccomp": ("box.py", None)}
    assert_places(marks, launch, expected, asked)
    launch, asked = launched("up", "docker run -v /k:/aws a")
    expected = {"narrow-mounts /aws": "composed", "seccomp": "agent"}
    assert_places(marks, replace(launch, service="agent"), expected, asked)


def test_a_run_line_has_no_place_and_a_file_that_is_gone_changes_no_check():
    run = run_of(check("non-root"), check("seccomp", status=Status.PASSED))
    assert placed(run, read_run_line(["docker run a"], Path.cwd(), {})) == run
    write(Path.cwd(), {".devcontainer.json": '{"image": "a"}'})
    launch = read_devcontainer(Path(), {})
    assert [each.line for each in placed(run, launch).checks] == [1, None]
    Path(".devcontainer.json").unlink()
    after = placed(run, launch)
    assert replace(after, notes=()) == run
    assert "could not be read again" in after.notes[0]


def test_nothing_is_loaded_until_there_is_something_to_place():
    code = "import sys, conformance.run.placing; print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert "conformance.run.placing" in said
    assert "conformance.launch" not in said


def test_a_real_runs_failures_point_at_their_lines(engine, tmp_path):
    marks = marked(
        {
            "app/compose.yaml": f"""
                services:
                  agent:  @agent
                    image: {ensure_base(engine)}
                    command: sleep 600
                    working_dir: /work
                    cap_add: [NET_ADMIN]  @capability
                    ports: ["8080:80"]  @port
                    volumes:
                      - .:/work  @work
                      - ../data:/fixtures  @data
                """,
            "data/file": "",
        }
    )
    line = ["run", "--compose=compose.yaml", "--agent=none", f"--engine={engine.name}"]
    (run,) = conformance(*line, cwd=tmp_path / "app").report["runs"]
    failed = [each for each in run["checks"] if each["status"] == "failed"]
    assert {(each["promise"], marks[each["file"], each["line"]]) for each in failed} >= {
        ("read-only-mounts", "data"),
        ("narrow-mounts", "data"),
        ("loopback-ports", "port"),
        ("no-capabilities", "capability"),
        ("non-root", "agent"),
    }
