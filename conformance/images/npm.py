"""Installs a locked npm tree on the host, for an image.

The host's npm knows its registry, proxy and certificates, so none of them has to enter a build.
"""

import platform
from pathlib import Path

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
_FIX = "install npm (sudo apt-get install npm), and check that `npm ping` reaches its registry"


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
        run_tool(npm, cwd=archive.parent, fix=_FIX)
        tar = ["tar", "--numeric-owner", "--owner=0", "--group=0", "--exclude-from=left-out.txt"]
        tar += ["-cf", archive.name, "node_modules"]
        run_tool(tar, cwd=archive.parent, fix=f"make room in {archive.parent.parent}")

    return cached(f"{project.name}-{cpu}-{fingerprint(files)}.tar", install)
