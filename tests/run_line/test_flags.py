"""Every flag is understood, passed on, left out or blocked by name."""

import os
import re
import subprocess

import pytest

from conformance.base.errors import BadInput
from conformance.launch import flags
from conformance.launch.arguments import arguments
from conformance.launch.run_line import apply_flags, read_run_line
from conformance.model.launch import Flag, Port
from conformance.model.promises import Promise
from tests.run_line.lines import PROJECT, read

#: The newest releases whose help the table was written from.
SURVEYED = {"docker": (28, 2), "podman": (4, 3)}
HELP_ROW = re.compile(r"^ {2,6}(?:-(\w), )?(--[\w-]+)( \S+)?", re.MULTILINE)


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_table_agrees_with_each_installed_client(engine):
    clients = {os.path.realpath(f"{folder}/{engine.name}") for folder in os.get_exec_path()}
    rows = [
        (tuple(map(int, re.findall(r"\d+", version)[:2])), *row)
        for client in filter(os.path.isfile, clients)
        for version in [output(client, "--version")]
        for row in HELP_ROW.findall(output(client, "run", "--help"))
    ]
    assert len(rows) > 80
    for version, letter, name, value in rows:
        if name in flags.KNOWN:
            assert (name in flags.SWITCHES) == (not value), name
            assert not letter or flags.SHORT[letter] == name
        else:
            assert version > SURVEYED[engine.name], f"{name} is missing from the table"
            assert [part.what for part in read(f"{name}=1").unreproducible] == [name]


def test_each_flag_has_one_fate():
    fates = [flags.UNDERSTOOD, flags.PASSED_ON, flags.PASSED_TO_PODMAN, flags.OF_THE_CLIENT]
    assert sum(map(len, [*fates, flags.LEFT_OUT, flags.BLOCKED])) == len(flags.KNOWN)
    assert flags.SWITCHES | {*flags.SHORT.values(), *flags.ALIASES.values()} <= flags.KNOWN


@pytest.mark.parametrize(
    "spelling", ["--user 7", "--user=7", "-u 7", "-u7", "-u=7", "-itu 7", "-tu7"]
)
def test_every_spelling_of_a_value(spelling):
    launch = read(spelling)
    assert (launch.user, launch.image, launch.command) == ("7", "agent:test", None)


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("--read-only", "read_only", True),
        ("--read-only=false", "read_only", False),
        ("--read-only --read-only=0", "read_only", False),
        ("--privileged=false --privileged=True", "privileged", True),
        ("-dP", "publish_all", True),
        ("-dP=false", "publish_all", False),
        ("--use-api-socket --use-api-socket=false", "mounts", ()),
        ("-u 1 -u 0", "user", "0"),
        ("--pids-limit 5 --pids-limit -1", "pids_limit", -1),
        ("--ulimit nproc=5 --ulimit core=0 --ulimit nproc=9", "ulimits", ("nproc=9", "core=0")),
        ("--cap-add cap_net_admin,chown --cap-add CHOWN", "cap_add", ("NET_ADMIN", "CHOWN")),
        ("--net=host", "network", "host"),
        ("--network name=host", "network", "host"),
        ("--network host --network none", "network", "host"),
        ("--network slirp4netns:allow_host_loopback=true", "network", "slirp4netns"),
        ("--pid=host --pid=", "pid", None),
        ("--entrypoint ''", "entrypoint", ()),
        ("--entrypoint '/my app'", "entrypoint", ("/my app",)),
        ("""--entrypoint '["tini", "--"]'""", "entrypoint", ("tini", "--")),
        ("--security-opt no-new-privileges:true", "security_options", ("no-new-privileges",)),
        ("--security-opt seccomp:unconfined", "security_options", ("seccomp=unconfined",)),
        (
            "--security-opt no-new-privileges --security-opt no-new-privileges=false",
            "security_options",
            ("no-new-privileges=false",),
        ),
        ("--gpus all --device-cgroup-rule 'b 8:* r'", "devices", ("gpus=all", "b 8:* r")),
        ("-m 1g -m 2g", "flags", (Flag("--memory", "2g"),)),
        ("--expose 80", "ports", ()),
        ("--expose 53/udp -P", "ports", (Port("53", protocol="udp"),)),
        ("-P --expose 80 -p 127.0.0.1::80", "ports", (Port("80", "", "127.0.0.1"),)),
        ("-p 80", "ports", (Port("80"),)),
        ("-p 81:80/UDP", "ports", (Port("80", "81", "", "udp"),)),
        ("-p 127.0.0.1::80", "ports", (Port("80", "", "127.0.0.1"),)),
        ("-p [::1]:70-71:80-81", "ports", (Port("80-81", "70-71", "::1"),)),
        ("-p published=81,target=80", "ports", (Port("80", "81"),)),
    ],
)
def test_a_flag_sets_its_field(line, field, expected):
    assert getattr(read(line), field) == expected


def test_flags_after_the_image_belong_to_the_command():
    launch = read("--rm --", tail="agent:test --privileged -v /:/host")
    assert launch.command == ("--privileged", "-v", "/:/host")
    assert not launch.privileged and not launch.mounts


@pytest.mark.parametrize(
    "start",
    [
        "docker container run",
        "/usr/bin/docker run",
        "sudo -E docker run",
        "A=1 env B=2 docker run",
        "docker --log-level debug -D run",
    ],
)
def test_what_may_come_before_the_flags(start):
    launch = read_run_line([*start.split(), "-u1", "agent:test"], PROJECT, {})
    assert (launch.engine, launch.user, launch.unreproducible) == ("docker", "1", ())


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("docker run --teleport agent:test", "--teleport"),
        ("docker run --teleport far -u 1 agent:test", "--teleport"),
        ("docker run --teleport=far agent:test", "--teleport"),
        ("docker run -itZ agent:test", "-Z"),
        ("docker run --hooks-dir /real agent:test", "--hooks-dir"),
        ("docker run --runtime kata agent:test", "--runtime"),
        ("docker --context far run agent:test", "docker --context"),
        ("docker -Hssh://far run agent:test", "docker -H"),
        ("DOCKER_HOST=ssh://far docker run agent:test", "DOCKER_HOST"),
        ("podman --remote run agent:test", "podman --remote"),
        ("podman run --pod shared agent:test", "--pod"),
        ("podman run --annotation run.oci.keep_original_groups=1 agent:test", "--annotation"),
    ],
)
def test_what_could_open_anything_blocks_the_whole_run_by_name(line, name):
    launch = read_run_line(line.split(), PROJECT, {})
    assert [(part.what, part.promises) for part in launch.unreproducible] == [(name, ())]
    assert launch.image == "agent:test"


def test_a_misspelt_flag_gets_the_nearest_name():
    assert read("--readonly").unreproducible[0].fix == "did you mean --read-only?"


@pytest.mark.parametrize(
    ("line", "promise"),
    [
        ("--volumes-from real", Promise.NO_HOST_SOCKETS),
        ("--volume-driver real", Promise.NARROW_MOUNTS),
        ("--preserve-fd 3", Promise.NO_HOST_SOCKETS),
        ("--link real:db", Promise.NO_VISIBLE_SECRETS),
        ("--network container:real", Promise.PRIVATE_NAMESPACES),
        ("--network ns:/real", Promise.NO_NETWORK),
        ("--network pasta:-t,80,--pcap,/real", Promise.LOOPBACK_PORTS),
        ("--pid container:real", Promise.HOST_PATHS_ABSENT),
        ("--ipc container:real", Promise.PRIVATE_NAMESPACES),
        ("--security-opt seccomp=/real.json", Promise.SECCOMP),
        ("--mount type=glob,src=/real/*", Promise.NARROW_MOUNTS),
        ("--mount type=image,src=real,dst=/i", Promise.NARROW_MOUNTS),
        ("--mount dst=/n,volume-opt=type=nfs,volume-opt=device=:/real", Promise.NARROW_MOUNTS),
    ],
)
def test_something_real_is_never_passed_on_and_blocks_what_it_could_break(line, promise):
    launch = read(line)
    assert promise in launch.unreproducible[0].promises
    assert "real" not in " ".join(arguments(launch))


@pytest.mark.parametrize("name", sorted(flags.LEFT_OUT.keys() - flags.SWITCHES))
def test_a_flag_that_does_not_matter_is_left_out_and_reported(name):
    launch = read(f"{name} /real")
    assert arguments(launch) == ["agent:test"]
    assert launch.differences[0].startswith(f"{name} is left out: ")


def test_the_api_socket_flag_is_a_mounted_socket():
    assert read("--use-api-socket").mounts[0].source == "/var/run/docker.sock"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("docker run", "names no image"),
        ("docker run -v", "--volume needs a value"),
        ("docker ps", "`run` does not follow docker"),
        ("docker compose run agent", "there is no compose.yaml"),
        ("bwrap --ro-bind / /", "--wrapper"),
        ("docker run --read-only=maybe a", "--read-only takes true or false"),
        ("docker run --pids-limit many a", "--pids-limit: expected a whole number"),
        ("docker run -p 70000 a", "up to 65535"),
        ("docker run -p localhost:1:1 a", "not an IP address"),
        ("docker run -e A B=1 a", "'B' stands where the image should"),
    ],
)
def test_bad_input_names_its_cause(line, complaint):
    with pytest.raises(BadInput, match=f"the run line: .*{re.escape(complaint)}"):
        read_run_line(line.split(), PROJECT, {})


def test_bare_flags_add_to_a_launch():
    launch = apply_flags(read("-u 1 -e A=1 --init"), ["-u", "2", "-e", "A=2", "--new", "x"], {})
    assert (launch.user, launch.init) == ("2", True)
    assert [(v.name, v.value) for v in launch.environment] == [("A", "2")]
    assert [part.what for part in launch.unreproducible] == ["--new"]


@pytest.mark.parametrize("words", [["--init", "stray"], ["--user"]])
def test_bare_flags_are_only_flags(words):
    with pytest.raises(BadInput, match=r"word 2 of the flags|--user needs a value"):
        apply_flags(read(""), words, {})


@pytest.mark.parametrize(("profile", "used"), [("{}", True), ('{"listenerPath": "/a"}', False)])
def test_a_seccomp_profile_is_used_unless_it_names_a_socket(profile, used, tmp_path):
    (tmp_path / "profile.json").write_text(profile)
    words = ["docker", "run", "--security-opt", "seccomp=profile.json", "image"]
    launch = read_run_line(words, tmp_path, {})
    assert launch.security_options == (f"seccomp={tmp_path}/profile.json",) * used
    assert bool(launch.unreproducible) is not used
