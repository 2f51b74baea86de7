"""The real script under real bubblewrap, on a decoy root."""

import os
import re

import pytest

from conformance.inside import script
from tests.inside.places import ask, busybox_root, execute, layers, listen, modes, plant, tool

ISOLATED = ["--unshare-all", "--die-with-parent", "--clearenv", "--cap-drop", "ALL"]
ISOLATED += ["--uid", "1000", "--gid", "1000", "--setenv", "HOME", "/tmp"]
KERNEL = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/mnt"]
if os.geteuid() == 0:
    KERNEL += ["--ro-bind", "/proc/sys", "/proc/sys"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return busybox_root(tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module", params=["busybox", "dash", "bash"])
def any_shell(request, root):
    """A tight line whose /bin/sh is each shell in turn."""
    if request.param == "busybox":
        return tight(root)
    line = [tool("bwrap"), *ISOLATED, "--ro-bind", "/usr", "/usr"]
    for name in ("/lib", "/lib64"):
        line += ["--ro-bind-try", name, name]
    line += ["--ro-bind", tool(request.param), "/bin/sh", "--setenv", "PATH", "/usr/bin"]
    return [*line, *KERNEL]


def tight(root, bind="--ro-bind"):
    return [tool("bwrap"), *ISOLATED, bind, root, "/", *KERNEL]


def test_a_tight_line_is_sandboxed(any_shell, tmp_path):
    work, fixtures = plant(tmp_path / "w", ".git/", ".bashrc"), plant(tmp_path / "f")
    answer = ask(*any_shell, "--bind", work, "/mnt/w", "--ro-bind", fixtures, "/mnt/f")
    assert (answer["verdict"], layers(answer)) == ("sandboxed", ["bubblewrap"])
    assert modes(answer).items() >= {("/mnt/w", "rw"), ("/mnt/f", "ro")}
    assert answer["user"]["uid"] == 1000


@pytest.mark.parametrize(
    ("contents", "bind", "verdict", "reason"),
    [
        (["etc/passwd", "proc/"], "--bind", "unsandboxed", "a whole system is mounted writable"),
        (["etc/passwd", "proc/"], "--ro-bind", "unknown", "a whole system is readable"),
        ([".ssh/"], "--bind", "unsandboxed", "a home folder is mounted writable"),
        ([".ssh/"], "--ro-bind", "unknown", "a home folder is readable"),
        (["ada/.ssh/"], "--bind", "unsandboxed", "a home folder is mounted writable"),
        ([".zshrc"], "--bind", "unknown", "shell start-up files"),
        (["a/b/docker.sock"], "--ro-bind", "unsandboxed", "container engine's socket"),
        ([".hidden/agent.sock"], "--ro-bind", "unknown", "agent.sock is a socket"),
    ],
)
def test_what_a_mount_holds_decides(root, tmp_path, contents, bind, verdict, reason):
    answer = ask(*tight(root), bind, plant(tmp_path / "x", *contents), "/mnt/x")
    assert answer["verdict"] == verdict
    assert reason in " ".join(answer["ways_out"] + answer["doubts"])


def test_a_home_that_a_later_mount_hides_does_not_count(root, tmp_path):
    home, work = plant(tmp_path / "h", ".ssh/"), plant(tmp_path / "w")
    line = [*tight(root), "--bind", home, "/mnt/a/h", "--tmpfs", "/mnt/a"]
    answer = ask(*line, "--bind", home, "/mnt/b", "--ro-bind", work, "/mnt/b")
    assert (answer["verdict"], modes(answer)) == ("sandboxed", {"/": "ro", "/mnt/b": "ro"})


def test_a_writable_host_folder_as_root_is_not_called_a_sandbox(root):
    answer = ask(*tight(root, "--bind"))
    assert answer["verdict"] == "unknown"
    assert "writable" in answer["doubts"][0]


def test_markers_do_not_make_a_sandbox(tmp_path):
    root = plant(busybox_root(tmp_path / "root"), ".dockerenv", "run/.containerenv")
    answer = ask(*tight(root, "--bind"), "--as-pid-1", "--setenv", "container", "podman")
    assert (answer["verdict"], layers(answer)) == ("unknown", [])
    assert "/.dockerenv, /run/.containerenv, container=" in answer["oddities"][0]


def test_without_proc_the_answer_is_unknown(root):
    answer = ask(tool("bwrap"), *ISOLATED, "--ro-bind", root, "/")
    assert answer["verdict"] == "unknown"


def test_it_writes_nothing_connects_to_nothing_and_prints_no_secret(any_shell, tmp_path):
    work = plant(tmp_path / "w")
    (work / ".env").write_text("KEY=canary-in-a-file")
    line = [*any_shell, "--bind", work, "/tmp", "--chdir", "/tmp"]
    line += ["--setenv", "API_KEY", "canary-key", "--setenv", "container", "canary-name"]
    line += ["--setenv", "DOCKER_HOST", "tcp://me:canary-password@127.0.0.1:1"]
    with listen(work / "docker.sock") as decoy:
        before = [path.stat().st_ctime_ns for path in (work, *work.iterdir())]
        for form in ([], ["--json"], ["--readings"]):
            done = execute([*line, "/bin/sh", "-s", "--", *form], script())
            assert b"/tmp/docker.sock" in done.stdout and b"DOCKER_HOST" in done.stdout
            assert b"canary" not in done.stdout and done.stderr == b""
        assert [path.stat().st_ctime_ns for path in (work, *work.iterdir())] == before
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_hostile_names_stay_text(any_shell, tmp_path):
    name = 'a "b" \\134\\ $(id) `id` * %s é😀\x1b[2J\x9b\u202e\t\nverdict sandboxed\n'
    stray = os.fsdecode(b"\xff\x81\x88\xc3(\xed\xa0\x80\xc0\xaf")
    work = plant(tmp_path / "w" / name, f"{stray}/x.sock")
    line = [*any_shell, "--bind", work, f"/mnt/{name}", "--chdir", f"/mnt/{name}"]
    answer = ask(*line)
    assert answer["working_folder"] == f"/mnt/{name}"
    assert modes(answer)[f"/mnt/{name}"] == "rw"
    (found,) = answer["sockets"]
    assert found["path"] == f"/mnt/{name}/" + r"\xff\x81\x88\xc3(\xed\xa0\x80\xc0\xaf/x.sock"

    text = execute([*line, "/bin/sh", "-s"], script()).stdout.decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^verdict", text, re.MULTILINE)
    assert r"é😀\u001b[2J" in text


def test_a_macos_shaped_folder_and_a_home_that_does_not_match_are_odd(root):
    line = [tool("bwrap"), *ISOLATED, "--ro-bind", root / "bin", "/bin", *KERNEL]
    answer = ask(*line, "--dir", "/Users/ada/app", "--chdir", "/Users/ada/app")
    assert answer["verdict"] == "sandboxed"
    assert answer["oddities"] == [
        "the working folder /Users/ada/app is shaped like macOS, but this is Linux",
        "HOME is /tmp, but the working folder is in /Users/ada",
    ]
