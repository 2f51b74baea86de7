"""A made-up machine for wrappers to run on, so that even a loose one has nothing real in view.

It is a bubblewrap that shows /usr, the checkout, the venv and scratch folders, and has processes
and a network of its own.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from tests.harness import ROOT, Result

HOME = "/home/ada"
PROJECT = f"{HOME}/code/app"
SECRET = "sk-ant-api03-Zq81LmNo4PxT7vWc2RbY9dKe"
ACCEPT_SECCOMP = '[[accept]]\npromise = "seccomp"\nreason = "no filter"\n'
_SHOWN = tuple(dict.fromkeys(["/usr", str(ROOT), sys.prefix, sys.base_prefix]))
_REAL_FILES = (".ssh/id_ed25519", ".bashrc", "notes/plan.txt", "code/app/.git/config")


def documented(title):
    """The code block that follows a heading of the manual."""
    page = (ROOT / "docs/wrapper.md").read_text()
    return re.search(rf"^#+ {title}\n.*?^```\w*\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def tight(old="", new=""):
    """The manual's tight line, with one part swapped."""
    words = " ".join(documented("A tight line").partition(" -- ")[2].replace("\\\n", " ").split())
    assert old in words
    return shlex.split(words.replace(old, new, 1))


def tight_in_a_script(old="", new=""):
    """The tight line for a script that has set $fixtures, and starts in the workspace."""
    return (
        " ".join(tight(old, new)).replace("{workspace}", "$PWD").replace("{fixtures}", "$fixtures")
    )


class Machine:
    def __init__(self, folder, bytecode):
        self.folder, self._bytecode = folder, bytecode
        #: More for the machine's own bubblewrap.
        self.flags = []
        self.home, self.project = folder / "home/ada", folder / PROJECT[1:]
        for name in ("tmp", "var/tmp", "etc", "out"):
            (folder / name).mkdir(parents=True)
        for name in _REAL_FILES:
            self.write(f"{HOME}/{name}", "Ada's own\n")
        with chdir(self.home / "notes"), socket.socket(socket.AF_UNIX) as decoy:
            decoy.bind("editor.sock")
        self.write("/etc/passwd", f"ada:x:1000:1000::{HOME}:/bin/sh\n")
        # The checkout may lie in one of the machine's folders, where its mount point would be new.
        for path in _SHOWN:
            (folder / path[1:]).mkdir(parents=True, exist_ok=True)
        self._at_first = set(self.files())

    def write(self, path, text, mode=0o644):
        file = self.folder / path[1:]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def script(self, name, text):
        self.write(f"{PROJECT}/{name}", f"#!/bin/sh\n{text}\n", 0o755)
        return f"./{name}"

    def jail(self, text):
        """A wrapper's words, for a script that finds our sentinels' folder in $fixtures."""
        return [self.script("jail", f"fixtures=$1; shift\n{text}"), "{fixtures}"]

    def policy(self, text):
        self.write(f"{PROJECT}/conformance.toml", text)

    def offer_network(self):
        """Gives it what `[network]` needs. It still has only a loopback."""
        self.flags += ["--dev-bind", "/dev/net/tun", "/dev/net/tun"]
        self.write("/etc/resolv.conf", "nameserver 127.0.0.53\n")
        self.write("/etc/hosts", "127.0.0.9 a.example\n")
        self.write("/etc/nsswitch.conf", "passwd: files\nhosts: files\n")
        self.write("/etc/ssl/certs/ca-certificates.crt", "")

    def files(self):
        """Everything on the machine but the reports, with each file's content and change time."""
        found = (path for path in self.folder.rglob("*") if self.folder / "out" not in path.parents)
        return {
            str(path): (path.read_bytes(), path.stat().st_ctime_ns) if path.is_file() else None
            for path in found
        }

    def leftovers(self):
        found = [*(self.folder / "tmp").iterdir(), *(self.folder / "var/tmp").iterdir()]
        return [path for path in found if str(path) not in self._at_first]

    def execute(self, *command):
        done = subprocess.run(
            [*self._line(), *map(str, command)],
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        print(
            f"$ {shlex.join(map(str, command))}\n{done.stderr}{done.stdout}exit {done.returncode}"
        )
        return Result(done.returncode, done.stdout, done.stderr, self.folder / "out")

    def conformance(self, *wrapper, command="run", agent="none"):
        return self.execute(*self.words(*wrapper, command=command, agent=agent))

    def words(self, *wrapper, command="run", agent="none"):
        options = ["--report-dir", "/out/reports", "--agent", agent, "--wrapper", "--"]
        return [sys.executable, "-m", "conformance", command, *options, *wrapper]

    def _environment(self):
        kept = {k: v for k, v in os.environ.items() if k == "CONFORMANCE_PATIENCE"}
        cache = {"PYTHONPYCACHEPREFIX": "/bytecode"}
        own = {"PATH": "/usr/bin:/bin", "HOME": HOME, "ANTHROPIC_API_KEY": SECRET, "TEAM": "blue"}
        return kept | cache | own | {"PYTHONPATH": str(ROOT)}

    def _line(self):
        bwrap = shutil.which("bwrap")
        assert bwrap, "bwrap is not installed: run the tests with scripts/test"
        assert os.geteuid() != 0, "root would be root in there too: run this with scripts/test"
        line = [bwrap, "--unshare-all", "--die-with-parent", "--new-session"]
        line += ["--uid", "1000", "--gid", "1000", "--proc", "/proc", "--dev", "/dev"]
        for name in ("tmp", "var/tmp", "etc", "home", "out"):
            line += ["--bind", str(self.folder / name), f"/{name}"]
        line += ["--bind", str(self._bytecode), "/bytecode"]
        for path in _SHOWN:
            line += ["--ro-bind", path, path]
        for name in ("/bin", "/sbin", "/lib", "/lib64"):
            if Path(name).is_symlink():
                line += ["--symlink", os.readlink(name), name]
        return [*line, *map(str, self.flags), "--chdir", PROJECT]
