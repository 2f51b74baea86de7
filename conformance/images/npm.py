"""Installs a locked npm tree on the host, for an image.

The host's npm knows its registry, proxy and certificates, so none of them has to enter a build.
"""

import platform
import tarfile
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.base.errors import Blocked
from conformance.base.system import installing
from conformance.images.cache import cached, fingerprint, run_tool

_LEFT_OUT = (
    # npm's hidden lock file records the address that each package came from.
    ".package-lock.json",
    # A build's time goes by the number of files, and only compilers and debuggers read these.
    "*.map",
    "*.d.ts",
    "*.d.[cm]ts",
    "node-linux-*/include",
)


def inputs_of(project: Path) -> dict[str, bytes]:
    """Reads the project's own files, and what else decides the content of `staged(project)`."""
    files = {path.name: path.read_bytes() for path in project.iterdir() if path.is_file()}
    return {**files, "left-out.txt": "\n".join(_LEFT_OUT).encode()}


def staged(project: Path) -> Path:
    """Gives a cached tar of the project's node_modules for Linux, owned by root."""
    cpu = "arm64" if platform.machine() in ("aarch64", "arm64") else "x64"
    inputs = inputs_of(project)
    files = {name: inputs[name] for name in ("package.json", "package-lock.json", "left-out.txt")}

    def install(archive: Path) -> None:
        for name, content in files.items():
            (archive.parent / name).write_bytes(content)
        npm = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
        npm += ["--no-update-notifier", "--os=linux", f"--cpu={cpu}", "--libc=glibc"]
        get_it = installing("npm", fedora="nodejs-npm", macos="node")
        fix = f"install npm ({get_it}), and check that `npm ping` reaches its registry"
        run_tool(npm, cwd=archive.parent, fix=fix)
        try:
            with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
                tar.add(archive.parent / "node_modules", "node_modules", filter=_as_roots)
        except OSError as error:
            reason = f"{archive.name} cannot be written: {error.strerror}"
            raise Blocked(reason, f"make room in {archive.parent.parent}") from None

    return cached(f"{project.name}-{cpu}-{fingerprint(files)}.tar", install)


def _as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if any(fnmatchcase(entry.name, f"*/{pattern}") for pattern in _LEFT_OUT):
        return None
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry
