"""Edits in compose files: the lines that change, and what Compose then reads."""

from functools import partial

import pytest

from conformance.launch.compose import read_compose
from conformance.launch.run_line import read_run_line
from conformance.model.edits import Edit, Setting
from conformance.model.launch import Flag
from conformance.patching import patch
from tests.launch_files.projects import SECRET, mounts, write
from tests.patching.trials import ENVIRON, added, changed, mount, on_loopback, removed, tried, unset


def project(folder, text, files=None):
    write(folder, {"compose.yaml": text, **(files or {})})
    return partial(read_compose, [folder], "agent", ENVIRON)


def test_a_changed_item_keeps_its_spelling(tmp_path):
    text = f"""
        services:
          agent:
            image: a
            ports:
            - '${{PORT:-3000}}:3000'
            - 8000-8001:8000-8001/udp
            - {{target: 22}}
            environment:
            - API_KEY={SECRET}  # for the model
            - TZ=UTC
            volumes:
            - ${{PROJECT:-./work}}:/opt/project
            - ~/.state:${{STATE:-/state}}:cached
            - type: bind
              source: ./docs
              target: /docs
    """
    launch, changes, refused = tried(
        project(tmp_path, text),
        lambda launch: [
            *on_loopback(launch),
            unset(launch, "API_KEY"),
            changed(launch, "/state", read_only=True),
            changed(launch, "/docs", read_only=True),
            added("bind", "/opt/project/.git", tmp_path / "work/.git", read_only=True),
        ],
    )
    assert refused == []
    assert [line[1:].strip() for line in changes if line[0] == "+"] == [
        "- '127.0.0.1:${PORT:-3000}:3000'",
        "- '127.0.0.1:8000-8001:8000-8001/udp'",
        "- {target: 22, host_ip: '127.0.0.1'}",
        "# - API_KEY  # for the model",
        "- ~/.state:${STATE:-/state}:cached,ro",
        "read_only: true",
        "- ${PROJECT:-./work}/.git:/opt/project/.git:ro",
    ]
    assert [port.host_ip for port in launch.ports] == ["127.0.0.1"] * 4


def test_what_an_anchor_gives_is_overridden_in_the_service_alone(tmp_path):
    text = """
        x-env: &env {A: "1", B: "2"}
        x-base: &base
          image: a
          privileged: true
          pid: host
          cap_add: [SYS_ADMIN, NET_RAW]
          volumes: &volumes
            - ./a:/a
            - ./b:/b
        services:
          agent:
            <<: *base
            volumes: *volumes
            environment: *env
          other: {<<: *base, environment: *env}
    """
    read = project(tmp_path, text)
    other = read().others
    launch, changes, refused = tried(
        read,
        lambda launch: [
            Edit(Setting.PRIVILEGED, True, None),
            Edit(Setting.PID, "host", None),
            Edit(Setting.CAP_ADD, "SYS_ADMIN", None),
            removed(launch, "/a"),
            unset(launch, "A"),
        ],
    )
    assert (refused, launch.others) == ([], other)
    assert (launch.privileged, launch.pid, launch.cap_add) == (False, None, ("NET_RAW",))
    assert ([*mounts(launch)], [each.name for each in launch.environment]) == (["/b"], ["B"])
    assert [line for line in changes if line[0] == "-"] == [
        "-    volumes: *volumes",
        "-    environment: *env",
    ]


def test_what_is_extended_is_overridden_in_the_service_alone(tmp_path):
    base = """
        services:
          base:
            image: a
            network_mode: host
            environment: {A: '1', B: '2'}
            security_opt: [seccomp:unconfined]
            volumes: [./a:/a, ./b:/b, ./c:/c]
    """
    text = """
        services:
          agent:
            extends: {file: common/base.yaml, service: base}
    """
    launch, changes, refused = tried(
        project(tmp_path, text, {"common/base.yaml": base}),
        lambda launch: [
            changed(launch, "/a", read_only=True),
            removed(launch, "/b"),
            Edit(Setting.NETWORK, "host", None),
            unset(launch, "A"),
            Edit(Setting.SECURITY_OPTIONS, "seccomp=unconfined", None),
            Edit(Setting.SECURITY_OPTIONS, None, "no-new-privileges"),
        ],
    )
    assert refused == []
    assert changes == [
        "+    volumes: !override",
        "+      - ./common/a:/a:ro",
        "+      - ./common/c:/c",
        "+    network_mode: !reset null",
        "+    environment:",
        "+      A: !reset null",
        '+    security_opt: !override ["no-new-privileges:true"]',
    ]
    assert (launch.network, launch.security_options) == (None, ("no-new-privileges",))


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ("{<<: *agent, profiles: [idle]}", "it falls under the anchor &agent"),
        ("{extends: agent, profiles: [idle]}", "the service other extends agent"),
    ],
)
def test_a_service_that_another_is_made_from_is_left_alone(tmp_path, other, reason):
    read = project(tmp_path, f"services:\n  agent: &agent\n    image: a\n  other: {other}\n")
    patched = patch(read(), [Edit(Setting.READ_ONLY, None, True)], ENVIRON)
    assert patched.drafts == {}
    assert reason in patched.refused[0][1]


def test_several_files_with_a_name_and_variables_from_the_line(tmp_path):
    first = (
        "services:\n  agent:\n    image: a\n    volumes:\n      - ./s:/s\n      - home:${AT:?}\n"
    )
    second = "services:\n  agent:\n    volumes:\n      - ./t:/s\n"
    write(tmp_path, {"a.yaml": f"{first}volumes:\n  home:\n", "b.yaml": second, "vars": "AT=/h"})
    line = ["docker compose -p mine --env-file vars -f a.yaml -f b.yaml run -v ./x:/x agent"]
    launch, changes, refused = tried(
        partial(read_run_line, line, tmp_path, ENVIRON),
        lambda launch: [
            added("volume", "/again", mount(launch, "/h").source, read_only=True),
            added("volume", "/state", "state"),
            removed(launch, "/s"),
            removed(launch, "/x"),
        ],
    )
    assert refused == ["it is not in the compose files; look for it on the command line"]
    assert changes == [
        "-      - ./s:/s",
        "-      - ./t:/s",
        "+      - home:/again:ro",
        "+      - state:/state",
        "+volumes:",
        "+  state:",
    ]
    assert mounts(launch)["/again"] == ("volume", "mine_home", "ro")


def test_limits_go_where_compose_takes_them_and_a_tmpfs_gets_its_options(tmp_path):
    text = """
        services:
          agent:
            image: a
            tmpfs: /run
            ulimits: {nproc: 9999}
            volumes: [{type: tmpfs, target: /tmp}]
            deploy:
              resources:
                limits:
                  cpus: "2"
    """
    launch, _, refused = tried(
        project(tmp_path, text),
        lambda launch: [
            Edit(Setting.PIDS_LIMIT, None, 256),
            Edit(Setting.ULIMITS, None, "nproc=256:256"),
            Edit(Setting.ULIMITS, "nproc=9999:9999", None),
            Edit(Setting.FLAGS, None, Flag("--memory", "1g")),
            changed(launch, "/run", options=("size=1m",)),
            changed(launch, "/tmp", options=("exec", "size=1g")),
        ],
    )
    assert (refused, launch.pids_limit, launch.flags) == ([], 256, (Flag("--memory", str(2**30)),))
    assert launch.ulimits == ("nproc=256:256",)
    assert [each.options for each in launch.mounts] == [("size=1m",), ("exec", "size=1g")]


def test_an_edit_is_written_whole_or_not_at_all(tmp_path):
    text = "services:\n  agent:\n    image: a\n    env_file: vars\n    ports: [80-81:80-81]\n"
    launch = project(tmp_path, text, {"vars": f"API_KEY={SECRET}"})()
    patched = patch(launch, [on_loopback(launch)[0], unset(launch, "API_KEY")], ENVIRON)
    assert patched.drafts == {}
    assert [reason for _, reason in patched.refused] == [
        "writing it would also change other ports",
        "it comes from an env file",
    ]
