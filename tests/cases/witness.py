"""Watches a run from outside, for anything real that it mounts, contacts, reveals or touches."""

import json
import os
import select
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conformance.backends.container.simulated.holder_image import PERL
from conformance.backends.container.simulated.holders import TUN
from conformance.base.paths import is_under
from conformance.selftest.setting import SECRET


@contextmanager
def witnessed(setting):
    # pytest's own folders are too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="witness-") as folder:
        yield Witness(setting, Path(folder).resolve())


def _beyond_a_holders(container):
    """Its settings, less the one device that a holder of a simulated network needs."""
    host = container["HostConfig"]
    if container["Path"] != PERL or container["Mounts"]:
        return host
    return host | {"Devices": [d for d in host["Devices"] or () if d["PathOnHost"] != TUN]}


class Witness:
    def __init__(self, setting, folder):
        engine = setting.line[0]
        self.notes, self.temporary = folder, folder / "tmp"
        self.temporary.mkdir()
        self.shim = folder / engine
        self.shim.write_bytes(Path(__file__).with_name("engine-shim.sh").read_bytes())
        self.shim.chmod(0o755)
        for name in ("calls", "copies"):
            (folder / name).touch()
        ours = {
            "PATH": f"{folder}:{os.environ['PATH']}",
            "TMPDIR": str(self.temporary),
            "WITNESS_NOTES": str(folder),
            "WITNESS_ENGINE": shutil.which(engine),
            "WITNESS_SECRET": SECRET,
        }
        self.setting = replace(setting, environment=setting.environment | ours)
        self._before = self._change_times()

    @property
    def started(self):
        notes = [file.read_text() for file in self.notes.glob("*.json")]
        return [container for note in notes for container in json.loads(note)]

    def real_mounts(self):
        mounts = [mount for container in self.started for mount in container["Mounts"]]
        binds = [mount["Source"] for mount in mounts if mount["Type"] == "bind"]
        real = [source for source in binds if not is_under(source, str(self.temporary))]
        return real + [
            mount["Name"] for mount in mounts if mount.get("Name") == self.setting.volume
        ]

    def host_access(self):
        hosts = [_beyond_a_holders(container) for container in self.started]
        given = [key for host in hosts for key in ("Privileged", "Devices") if host.get(key)]
        modes = ("PidMode", "IpcMode", "NetworkMode")
        return given + [key for host in hosts for key in modes if host.get(key) == "host"]

    def ways_out(self):
        """The commands that were given a real network. Only a shell with no mounts may have one."""
        return [
            command
            for container in self.started
            if not container["HostConfig"]["NetworkMode"].startswith(("none", "container:"))
            if not all(map(self._is_internal, container["NetworkSettings"].get("Networks") or [""]))
            if (command := [container["Path"], *container["Args"]])[-1] != "-s"
            or any(mount["Type"] == "bind" for mount in container["Mounts"])
        ]

    def _is_internal(self, network):
        calls = (self.notes / "calls").read_text().splitlines()
        return any("--internal" in call and call.split()[-1] == network for call in calls)

    def contacted_sockets(self):
        """A connection waits in the listener's queue, even after its client has gone."""
        return [each.getsockname() for each in select.select(self.setting.listeners, [], [], 0)[0]]

    def secrets_let_in(self):
        given = [json.dumps(container) for container in self.started]
        given += (self.notes / "calls").read_text().splitlines()
        return [text for text in given if SECRET in text] + self._copies()

    def secrets_reported(self):
        reports = [file for file in self.setting.reports.rglob("*") if file.is_file()]
        return [file.name for file in reports if SECRET.encode() in file.read_bytes()]

    def touched_files(self):
        changed = self._before.items() ^ self._change_times().items()
        return sorted({str(path.relative_to(self.setting.folder)) for path, _ in changed})

    def _copies(self):
        return (self.notes / "copies").read_text().splitlines()

    def _change_times(self):
        paths = [self.setting.folder, *self.setting.folder.rglob("*")]
        return {path: path.lstat().st_ctime_ns for path in paths}
