"""Keeps a launcher from the machine: our shims for its engines, and bubblewrap around it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from conformance.base.text import last_words
from conformance.base.timeouts import timeout
from conformance.launcher.mirroring import SYSTEM
from conformance.launcher.view import View
from conformance.model.engine import ENGINES

#: In the view: our shims, and the socket that they report to.
OURS = "/run/conformance"
PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
RECORDED = {name: engine for engine in ENGINES for name in (engine, f"{engine}-compose")}
#: These reach past a stand-in HOME: to root, a keychain, a service or another engine.
REFUSED = (
    *("sudo", "doas", "pkexec", "security", "secret-tool", "systemctl", "service", "launchctl"),
    *("nerdctl", "podman-remote", "colima", "limactl", "open"),
)
_USUAL_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_OWN_DEVICES = "null zero full random urandom tty stdin stdout stderr fd core shm pts ptmx console"


def why_unconfined() -> str:
    """Says why bubblewrap cannot be used here, or gives nothing if it can."""
    if not (bwrap := shutil.which("bwrap")):
        return "bubblewrap is not installed"
    system = [word for each in SYSTEM for word in ("--ro-bind-try", each, each)]
    try:
        done = subprocess.run(
            [bwrap, *_ISOLATION, *system, "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout(30),
            errors="replace",
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not work here ({error})"
    return f"bubblewrap does not work here ({last_words(done.stderr)})" if done.returncode else ""


def install_shims(view: View, path: Sequence[str], offered: Collection[str]) -> list[str]:
    """Writes the shims, and gives a PATH that has them first and lacks each other engine."""
    ours = view.at(OURS)
    for folder in ("bin", "all"):
        (ours / folder).mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("shim.py"), ours)
    run = [PYTHON, "-I", "-S", view.spelled(f"{OURS}/shim.py"), view.spelled(OURS)]
    for name in (*RECORDED, *REFUSED):
        (ours / "all" / name).write_text(f'#!/bin/sh\nexec {shlex.join([*run, name])} "$@"\n')
        (ours / "all" / name).chmod(0o755)
        is_refused = name in REFUSED and (name == "sudo" or any(_installed(name, path)))
        if is_refused or RECORDED.get(name) in offered:
            os.link(ours / "all" / name, ours / "bin" / name)
    absent = {name for name, engine in RECORDED.items() if engine not in offered}
    folders = [view.spelled(f"{OURS}/bin")]
    for number, folder in enumerate(path):
        if not any(os.path.exists(f"{folder}/{name}") for name in absent):
            folders.append(folder)
        elif os.path.realpath(folder) not in map(os.path.realpath, path[:number]):
            (links := ours / f"path-{number}").mkdir()
            for name in set(os.listdir(folder)) - absent:
                os.symlink(f"{folder}/{name}", f"{links}/{name}")
            folders.append(view.spelled(f"{OURS}/{links.name}"))
    return folders


def _installed(name: str, path: Sequence[str]) -> Iterator[str]:
    files = (f"{folder}/{name}" for folder in (*path, *_USUAL_PATH))
    return (os.path.realpath(file) for file in files if os.path.isfile(file))


def confining(view: View, cwd: str, path: Sequence[str] | None) -> list[str]:
    """Gives the words that run a command in the view. With a `path`, shims cover real programs."""
    if not view.confined:
        return ["/bin/sh", "-c", 'cd -- "$0" && exec "$@"', view.spelled(cwd)]
    words = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
    for place, is_lent in sorted(view.mounts.items()):
        words += ["--ro-bind", place, place] if is_lent else ["--bind", str(view.at(place)), place]
    for name in (*RECORDED, "sudo") if path is not None else ():
        for real in dict.fromkeys(_installed(name, path or ())):
            if os.path.basename(real).startswith(name) and view.host(real).is_file():
                words += ["--ro-bind", str(view.at(f"{OURS}/all/{name}")), real]
    return [*words, "--proc", "/proc", "--dev", "/dev", *_device_names(), "--chdir", cwd, "--"]


def _device_names() -> Iterator[str]:
    """Each real device seems to be there, for a launcher that passes one on if it is."""
    for name in sorted(set(os.listdir("/dev")) - set(_OWN_DEVICES.split())):
        is_folder = os.path.isdir(f"/dev/{name}")
        yield from ("--dir", f"/dev/{name}") if is_folder else ("--symlink", "null", f"/dev/{name}")
