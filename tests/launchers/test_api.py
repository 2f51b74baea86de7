"""The recording API socket, with real clients and a stub for the engine behind it."""

import io
import json
import os
import shlex
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import fields
from pathlib import Path

import docker as docker_py
import pytest

from conformance.images import ensure_base
from conformance.launch.run_line import read_run_line
from conformance.launcher.api import archive
from conformance.launcher.api.server import serving
from conformance.launcher.calls import Reply
from tests.harness import conformance

ID = "c0" * 32


class Socket:
    """A recording socket, and an engine behind it that has room for one container."""

    def __init__(self, folder, stack):
        self.path, self.keep, self.calls, self.status = folder / "s", folder / "keep", [], None
        self.keep.mkdir()
        self.stack, self.url = stack, f"unix://{self.path}"
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.path))
        listener.listen()
        self.unspelled = stack.enter_context(serving(listener, self.answer, self.keep))

    def answer(self, call):
        self.calls.append(call)
        match call.words:
            case ("version" | "info", *_):
                return Reply('{"Server": {"Version": "4.9.0"}}')
            case ("container", "inspect", _) if self.status is None:
                return Reply(status=1)
            case (_, "inspect", name):
                state, config = {"Status": self.status}, {"Image": "box", "Tty": False}
                return Reply(
                    json.dumps([{"Id": ID, "Name": name, "State": state, "Config": config}])
                )
            case ("create" | "start" as verb, *_):
                self.status = "created" if verb == "create" else "running"
            case ("exec" | "attach", *_):
                return Reply("said\n", status=3)
            case ("wait", _):
                return Reply("7\n")
        return Reply(ID + "\n")

    def lines(self):
        return [" ".join(call.words) for call in self.calls if "inspect" not in call.words]

    def launch(self):
        call = next(call for call in self.calls if call.words[0] == "create")
        return read_run_line([call.engine, "run", *call.words[1:]], Path("/"), {})

    def client(self):
        return closing(docker_py.DockerClient(self.url, version="1.47", timeout=10))

    def cli(self, engine, *words):
        home = str(self.path.parent)
        environ = {"PATH": os.environ["PATH"], "HOME": home, "XDG_RUNTIME_DIR": home}
        line = [engine, "--host" if engine == "docker" else "--url", self.url, *words]
        return subprocess.run(
            line, env=environ, input="", capture_output=True, text=True, timeout=20
        )

    def send(self, data):
        with socket.socket(socket.AF_UNIX) as peer, suppress(ConnectionError):
            peer.settimeout(10)
            peer.connect(str(self.path))
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            return b"".join(iter(lambda: peer.recv(1 << 16), b""))

    def post(self, target, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = f"POST {target} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(data)}\r\n\r\n"
        return int(self.send(head.encode() + data).split()[1])


@pytest.fixture
def api(tmp_path_factory):
    with ExitStack() as stack:
        yield Socket(tmp_path_factory.mktemp("api"), stack)


def essence(launch):
    """A launch but for what is left out of it, and the order of its lists."""
    found = {each.name: getattr(launch, each.name) for each in fields(launch)}
    del found["left_out"], found["differences"]
    return {
        name: set(value) if isinstance(value, tuple) and name != "command" else value
        for name, value in found.items()
    }


def tar(*members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as made:
        for name, kind, text in members:
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, 0o4755
            member.size, member.linkname = (len(text), "") if kind == FILE else (0, text)
            made.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


FILE, LINK, HARD_LINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE

BOTH_ENGINES = [
    "box",
    """-it --rm --name a -u 1:2 --group-add 7 -w /w -e A=b=c --init --cap-drop ALL
       --security-opt no-new-privileges --pids-limit 9 --ulimit nproc=5:6 --network none
       --tmpfs /t:noexec,size=1m -v /p:/w:ro -v cache:/c --entrypoint sh box -c 'a b'""",
    """--privileged --cap-add SYS_ADMIN --pid host --ipc host --uts host --userns host --cgroupns
       host --network host --security-opt seccomp=unconfined --security-opt label=disable
       --device /dev/fuse --sysctl net.a=1 --hostname h --shm-size 1048576 box""",
    "-p 80 -p 127.0.0.1:81:82/udp -p [::1]::83 -P --expose 84 --network a --network b box",
    "--network a --ip 203.0.113.9 --network-alias x --network-alias y box",
    "--pid container:other --volumes-from other -v /anonymous box",
]
DOCKER_ALONE = [
    """--security-opt systempaths=unconfined --gpus all --device /dev/a:/dev/b:r --runtime runsc
       --device-cgroup-rule 'c 1:3 rw' --device example.com/gpu=one
       --link x --volume-driver nfs --entrypoint ''
       --annotation run.oci.x=1 -m 9000000 --memory-swap -1 --domainname d --pids-limit -1 box""",
    """--mount 'type=bind,"src=/a,b",dst=/a,ro,bind-propagation=rshared'
       --mount type=bind,src=/b,dst=/b,ro,bind-recursive=writable
       --mount type=bind,src=/c,dst=/c,bind-recursive=disabled
       --mount dst=/d,volume-opt=o=bind,volume-opt=device=/etc,volume-opt=type=none
       --mount src=v,dst=/e,volume-nocopy --mount src=v,dst=/f,volume-subpath=x
       --mount dst=/g,volume-driver=nfs --mount type=tmpfs,dst=/h,tmpfs-size=4096,tmpfs-mode=1770
       box""",
    """--cpus 1.5 --restart always --log-driver none --health-cmd true --health-retries 2 --dns ::1
       --add-host a:127.0.0.1 --network n --network-alias x --stop-timeout 1 -l a=b
       --read-only box""",
]


@pytest.mark.parametrize(
    ("client", "line"),
    [("docker", line) for line in BOTH_ENGINES + DOCKER_ALONE]
    + [("podman", line) for line in BOTH_ENGINES],
    ids=lambda text: text[:20],
)
def test_a_line_is_the_same_launch_after_its_client_has_sent_it(api, client, line):
    words = shlex.split(line)
    done = api.cli(client, "create", *words)
    assert (done.returncode, api.unspelled) == (0, []), done.stderr
    assert essence(api.launch()) == essence(read_run_line([client, "run", *words], Path("/"), {}))


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ({"hostconfig": {"PRIVILEGED": True}}, "--privileged box"),
        ({"HostConfig": {"Foo": "secret", "Bar": None}}, "--HostConfig.Foo=1 box"),
        ({"Binds": ["/:/host"]}, "--Config.Binds=1 box"),
        ({"HostConfig": {"Devices": [{"a b": 1}]}}, "--device= --HostConfig.Devices.a_b=1 box"),
        ({"HostConfig": {"MaskedPaths": []}}, "--security-opt=systempaths=unconfined box"),
        ({"HostConfig": {"ReadonlyPaths": ["/a"]}}, "--security-opt=systempaths=unconfined box"),
        ({"HostConfig": {"PortBindings": {"80/tcp": []}}}, "--publish=::80/tcp box"),
        ({"NetworkingConfig": {"EndpointsConfig": {"host": None}}}, "--network=host box"),
        (
            {"NetworkingConfig": {"EndpointsConfig": {"a": {}, "b": {"Aliases": ["x"]}}}},
            "--network=a --network=b --network=name=b,alias=x box",
        ),
        ({"NetworkDisabled": True}, "--network=none box"),
        ({"Entrypoint": ["a", "b"], "Cmd": "c"}, '--entrypoint=["a", "b"] box c'),
        ({"Entrypoint": []}, "--entrypoint= box"),
        ({"Volumes": {"/a:/b": {}}}, "--mount=type=volume,target=/a:/b box"),
    ],
)
def test_what_only_the_api_can_say_is_spelled_too(api, body, line):
    assert api.post("/containers/create", {"Image": "box", **body}) == 201
    assert api.lines() == [f"create {line}"]


def test_podmans_own_api_blocks_on_a_field_that_is_not_known(api):
    body = {"image": "box", "read_only_filesystem": True, "env_host": True}
    api.post("/v4.9.0/libpod/containers/create", body)
    launch = api.launch()
    assert (launch.engine, launch.read_only) == ("podman", True)
    assert [part.what for part in launch.unreproducible] == ["--Config.env_host"]


@pytest.mark.parametrize(("version", "writable"), [("1.43", True), ("1.44", False)])
def test_an_old_client_leaves_what_is_beneath_a_read_only_bind_writable(api, version, writable):
    mount = {"Type": "bind", "Source": "/b", "Target": "/b", "ReadOnly": True}
    host = {"Binds": ["/a:/a:ro,z,rslave"], "Mounts": [mount]}
    api.post(f"/v{version}/containers/create", {"Image": "box", "HostConfig": host})
    found = [(each.read_only, each.writable_beneath, each.options) for each in api.launch().mounts]
    assert found == [(True, writable, ("z", "rslave")), (True, writable, ())]


def test_an_inline_seccomp_profile_is_kept_as_a_file(api, tmp_path):
    (tmp_path / "p.json").write_text('{"defaultAction":"SCMP_ACT_ALLOW"}')
    api.cli("docker", "create", f"--security-opt=seccomp={tmp_path}/p.json", "box")
    (kept,) = api.keep.iterdir()
    assert api.launch().security_options == (f"seccomp={kept}",)
    assert kept.read_text() == (tmp_path / "p.json").read_text()


def test_dockers_client_attaches_and_waits_before_the_start_and_is_recorded_after_it(api):
    done = api.cli("docker", "run", "-i", "--rm", "box")
    assert (done.returncode, done.stdout, api.unspelled) == (7, "said\n", [])
    assert api.lines() == ["create -i --rm box", f"start {ID}", f"attach {ID}", f"wait {ID}"]


def test_podmans_client_gets_through_a_run(api):
    done = api.cli("podman", "run", "-i", "--rm", "box")
    assert (done.returncode, done.stdout, api.unspelled) == (7, "said\n", [])


def test_docker_py_gets_through_a_launch(api):
    with api.client() as client:
        with pytest.raises(docker_py.errors.NotFound):
            client.containers.get("agent")
        client.images.pull("box", "1")
        client.volumes.create("v", driver_opts={"device": "/etc"})
        network = client.networks.create("n", internal=True)
        box = client.containers.run("box", detach=True, network="n")
        network.connect(box, aliases=["a"])
        assert client.containers.list(filters={"label": "a=b"}) == [box]
        assert next(client.events(decode=True, filters={"event": "start"}))["id"] == ID
        box.put_archive("/w", tar(("note", FILE, "text")))
        assert box.exec_run("id -u", user="0", privileged=True) == (3, b"said\n")
        assert (box.logs(), box.wait()["StatusCode"]) == (b"", 7)
        box.stop()
        box.remove()
    assert api.unspelled == []
    assert [line for line in api.lines() if line != "ps -q --no-trunc"] == [
        "pull box:1",
        "volume create --opt=device=/etc v",
        "network create --internal n",
        "create --network=n box",
        f"start {ID}",
        f"network connect --alias=a {ID} {ID}",
        "ps -q --no-trunc --filter=label=a=b",
        f"cp . {ID}:/w",
        f"exec --privileged -u 0 {ID} id -u",
        f"wait {ID}",
        f"stop {ID}",
        f"rm -f {ID}",
    ]


def test_a_build_comes_with_its_context(api):
    context = tar(("d/File", FILE, "FROM a"), ("e/link", LINK, "../d/File"))
    with api.client() as client:
        options = {"tag": "box", "dockerfile": "d/File", "buildargs": {"A": "b"}, "target": "t"}
        client.images.build(fileobj=io.BytesIO(context), custom_context=True, **options)
    assert api.lines() == ["build -t box -f d/File --build-arg=A=b --target=t ."]
    folder = Path(api.calls[0].context)
    assert (folder.parent, (folder / "e/link").read_text()) == (api.keep, "FROM a")
    assert (folder / "d/File").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    "members",
    [
        [("../../canary", FILE, "changed")],
        [("up", LINK, "../.."), ("up/canary", FILE, "changed")],
        [("here", LINK, "."), ("up", LINK, "here/../..")],
        [("a/b", LINK, ".."), ("a/b/up", LINK, "../..")],
        [("out", LINK, "CANARY")],
        [("same", HARD_LINK, "../../canary"), ("same", FILE, "changed")],
        [("same", HARD_LINK, "CANARY"), ("same", FILE, "changed")],
        [("pipe", tarfile.FIFOTYPE, "")],
        [("large", FILE, "x" * 101)],
    ],
)
def test_an_archive_reaches_nothing_outside_its_folder(api, monkeypatch, members):
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    canary = api.keep.parent / "canary"
    canary.write_text("as it was")
    api.post("/build", tar(*((a, b, c.replace("CANARY", str(canary))) for a, b, c in members)))
    assert canary.read_text() == "as it was"
    assert all(path.resolve().is_relative_to(api.keep) for path in api.keep.rglob("*"))
    assert len(api.unspelled) == 1


@pytest.mark.parametrize(
    ("target", "body", "reason"),
    [
        ("/containers/create", b"[" * 99_999, "JSON that cannot be read"),
        ("/containers/create", b" " * (5 << 20), "larger than the limit of 4 MiB"),
        ("/containers/create", [1], "not a JSON object"),
        ("/containers/create", {"Image": "--read-only"}, "starts with a dash"),
        ("/containers/create", {"Image": "a\0"}, "a character"),
        ("/containers/create", {"Image": "a", "User": "1", "user": "0"}, "one field twice"),
        ("/containers/create", {"HostConfig": {"Binds": [1]}}, "HostConfig.Binds has a value"),
        ("/containers/a/update", {"PidsLimit": -1}, "not one that the recording socket knows"),
        ("/containers/a/exec", {"Cmd": ["id"], "Foo": 1}, "Foo is not known"),
        ("/networks/create", {"Name": "n", "ConfigFrom": {"Network": "m"}}, "ConfigFrom"),
        ("/volumes/create", {"Name": "v", "Foo": 1}, "Foo is not known"),
        ("/build", b"no archive", "cannot be unpacked"),
        ("/build?dockerfile=../x", b"", "leads out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_request_that_cannot_be_spelled_is_refused_and_listed(api, target, body, reason):
    with suppress(AttributeError):  # The socket hangs up on a body that is far too large.
        assert api.post(target, body) in (400, 501)
    (sentence,) = api.unspelled
    assert reason in sentence
    assert api.lines() == []


def test_garbage_is_listed_and_the_socket_goes_on(api):
    api.send(b"\x16\x03\x01 garbage\r\n\r\n")
    assert api.send(b"GET /libpod/_ping HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\nOK")
    assert api.unspelled == ["The API socket got something that is not a whole HTTP request"]


def test_the_end_leaves_no_thread_and_loses_no_request_that_had_arrived(api):
    before = threading.active_count()
    api.post("/containers/create", {"Image": "box"})
    requests = ["POST /containers/a/attach", "POST /containers/a/wait", "POST /containers/a/stop"]
    with ExitStack() as peers:
        for request in requests:
            peer = peers.enter_context(socket.socket(socket.AF_UNIX))
            peer.connect(str(api.path))
            peer.sendall(f"{request} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        api.stack.close()
    assert threading.active_count() < before
    assert (api.lines(), api.unspelled) == (["create box", "stop a"], [])


LAUNCHER = """
import os, sys, docker
client = docker.from_env()
volumes = [f"{os.getcwd()}:/workspace"]
if "--leaky" in sys.argv and os.path.isdir(keys := os.path.expanduser("~/.ssh")):
    volumes.append(f"{keys}:/keys:ro")
box = client.containers.run(
    sys.argv[1], "sleep infinity", detach=True, volumes=volumes, user="1000:1000", read_only=True,
    cap_drop=["ALL"], security_opt=["no-new-privileges"], pids_limit=256,
    tmpfs={"/tmp": "rw,nosuid,nodev,size=512m"},
)
box.exec_run("sh", stdin=True, tty=True, user="0" * ("--leaky" in sys.argv))
box.remove(force=True)
"""
WITH_A_SIDECAR = """
import docker
client = docker.from_env()
client.networks.create("inner", internal=True)
proxy = client.containers.run("proxy", name="proxy", network="inner", detach=True)
proxy.attach(), proxy.wait()
client.containers.run("box", network="inner")
"""


def given(command, script, folder, *arguments):
    """Runs a command of ours on a Python launcher, in a new project and with a decoy HOME."""
    project, home = folder / "project", folder / "home"
    for each in (project, home):
        each.mkdir()
    project.chmod(0o777)
    (project / "launch.py").write_text(script)
    launcher = [sys.executable, "launch.py", *arguments]
    return conformance(
        *command, "--launcher", "--", *launcher, cwd=project, env={"HOME": str(home)}
    )


@pytest.mark.parametrize(
    ("arguments", "status", "failed"),
    [([], 0, set()), (["--leaky"], 1, {"non-root", "narrow-mounts"})],
    ids=["sound", "leaky"],
)
def test_a_python_launcher_is_measured(docker, tmp_path, arguments, status, failed):
    result = given(["run", "--agent=none"], LAUNCHER, tmp_path, ensure_base(docker), *arguments)
    assert (result.status, result.failed, result.blocked) == (status, failed, set())


def test_a_sidecar_that_is_watched_over_stays_beside_the_agent(tmp_path):
    result = given(["explain"], WITH_A_SIDECAR, tmp_path)
    assert "docker run --network=inner box" in result.stdout
    assert "proxy: docker run --name proxy" in result.stdout
