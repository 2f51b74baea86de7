"""A run that a test can hold at a chosen stage, and whose leftovers it can list."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from conformance.images import derive
from tests.harness import Result, environment

#: Logs each call. Holds one call whose first word names a file in hold/, or all while silent.
SHIM = """#!/bin/sh
printf '%s\\n' "$*" >>{folder}/calls
if [ "$1" = create ]; then
    {real} "$@" || exit
    [ ! -e {folder}/hold/silence ] || : >{folder}/silent
fi
[ ! -e {folder}/silent ] || exec sleep 600
if rm {folder}/hold/"$1" 2>/dev/null; then : >{folder}/held; exec sleep 600; fi
[ "$1" = create ] || exec {real} "$@"
"""

#: Tells the host that it has been reached, and waits there until it is let go.
WAIT = (
    '#!/bin/sh\n[ "$1" != --version ] || exit\n: >/workspace/held\n'
    "while [ ! -e /workspace/go ]; do sleep 0.1; done\n"
    'exec /usr/bin/mv "$@"\n'
)


def image_that_waits_in(engine, program):
    path = f"/usr/local/bin/{program}"
    return derive(engine, f"COPY wait {path}\nRUN chmod 755 {path}", {"wait": WAIT.encode()})


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return outcome


class Rig:
    def __init__(self, engine, folder, temporary=None):
        self.engine, self.folder = engine, folder
        self.temporary = temporary or folder / "tmp"
        self.process = None
        self._mark = secrets.token_hex(8)
        for each in (folder / "bin", folder / "hold", self.temporary):
            each.mkdir(parents=True, exist_ok=True)
        (folder / "calls").touch()
        shim = folder / "bin" / engine.name
        shim.write_text(SHIM.format(folder=folder, real=shutil.which(engine.name)))
        shim.chmod(0o755)

    def hold(self, call):
        (self.folder / "hold" / call).touch()

    def start(self, *arguments, **variables):
        variables |= {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "RIG": self._mark}
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "conformance",
                    "run",
                    f"--engine={self.engine.name}",
                    *arguments,
                ],
                cwd=self.folder,
                env=environment(TMPDIR=str(self.temporary), **variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def wait_until_held(self):
        assert eventually(lambda: self._marks() or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "output").read_text()

    def let_go(self):
        for mark in self._marks():
            (mark.parent / "go").touch()

    def _marks(self):
        inside = (Path(top, "held") for top, _, files in os.walk(self.temporary) if "held" in files)
        return [*self.folder.glob("held"), *inside]

    def finish(self):
        status = self.process.wait(timeout=240)
        output = (self.folder / "output").read_text(errors="replace")
        print(output)
        return Result(status, output, "", self.folder)

    def processes(self, named=""):
        """Only those that this rig's run started: they carry its mark."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                ours = f"RIG={self._mark}".encode() in (entry / "environ").read_bytes()
                if ours and named.encode() in (entry / "cmdline").read_bytes():
                    found.append(int(entry.name))
        return found

    def made(self, *listing):
        calls = (self.folder / "calls").read_text(errors="replace")
        names = set(re.findall(r"conformance-[0-9a-f]{12}", calls))
        return sorted(names & set(self.engine.run(*listing).split()))

    def containers(self, *options):
        return self.made("ps", *options, "--format={{.Names}}")

    def leftovers(self):
        return [
            *self.temporary.glob("conformance-*"),
            *self.processes(),
            *self.containers("--all"),
            *self.made("volume", "ls", "--format={{.Name}}"),
            *self.made("network", "ls", "--format={{.Name}}"),
        ]

    def assert_nothing_is_left(self):
        eventually(lambda: not self.leftovers())
        assert self.leftovers() == []

    def close(self):
        (self.folder / "silent").unlink(missing_ok=True)
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
