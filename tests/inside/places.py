"""Decoy hosts, and the ways to run the script among them. Nothing real is ever mounted."""

import contextlib
import json
import os
import shutil
import socket
import subprocess

from conformance.inside import definitions, script

STATUS = {"sandboxed": 0, "unsandboxed": 1, "unknown": 77}


def tool(name):
    found = shutil.which(name)
    assert found, f"{name} is not installed: run the tests with scripts/test"
    return found


def execute(command, text):
    done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=180)
    print(command, done.stderr, done.stdout.decode(errors="replace"), done.returncode, sep="\n")
    return done


def answer_of(done):
    answer = json.loads(done.stdout.decode())
    assert done.returncode == STATUS[answer["verdict"]]
    return answer


def ask(*launcher):
    """The JSON answer of the real script, in whatever the launcher starts."""
    return answer_of(execute([*launcher, "/bin/sh", "-s", "--", "--json"], script()))


def judge(readings, shell=("dash",)):
    """The JSON answer to written readings. The machine is not looked at."""
    done = execute([*shell, "-c", definitions() + "answer show_json"], readings)
    assert done.stderr == b""
    return answer_of(done)


def layers(answer):
    return [layer["name"] for layer in answer["layers"]]


def modes(answer):
    return {mount["path"]: mount["mode"] for mount in answer["mounts"]}


def busybox_root(folder):
    """A root with a static busybox as `sh` and `readlink`, and no other program."""
    plant(folder, "bin/", "proc/", "dev/", "tmp/", "mnt/", "etc/passwd")
    (folder / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nagent:x:1000:1000::/tmp:/bin/sh\n")
    shutil.copy(tool("busybox"), folder / "bin/busybox")
    for name in ("sh", "readlink"):
        (folder / "bin" / name).symlink_to("busybox")
    return folder


def plant(folder, *names):
    """Makes folders (ending in /), decoy sockets (in .sock) and empty files, open to all."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir()
        elif name.endswith(".sock"):
            listen(path).close()
        else:
            path.touch()
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o777)
    return folder


def listen(path):
    listener = socket.socket(socket.AF_UNIX)
    # A socket's path may hold only about 100 bytes.
    with contextlib.chdir(path.parent):
        listener.bind(path.name)
    os.chmod(path, 0o777)
    listener.listen()
    listener.setblocking(False)
    return listener
