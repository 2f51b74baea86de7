"""What stands between an installed engine and a sandbox that starts."""

import os
import shutil
from collections.abc import Iterator
from typing import Any

from conformance.backends.container.engine import Engine, find_engine
from conformance.backends.container.mending.settings import PROCESS_LIMIT
from conformance.backends.container.sharing import shared_scratch
from conformance.base.errors import Blocked
from conformance.base.system import installing
from conformance.model.engine import USUAL_RUNTIMES, Diagnosis, Finding
from conformance.sandbox.scratch import Scratch

_TUN = "/dev/net/tun"
#: The reference launch runs as uid 1000, so the user namespace has to reach that far.
_IDS_NEEDED = 1001


def diagnose(name: str, scratch: Scratch) -> Diagnosis:
    """Gives an engine's version, and each fault of its set-up with the fix."""
    try:
        engine = find_engine(name)
        info = engine.json("info", "--format", "{{json .}}", timeout=30)
    except Blocked as error:
        return Diagnosis("", (Finding(error.reason, error.fix),))
    findings = [*(_podman(engine, info) if engine.flavour.daemonless else ())]
    findings += [*_without_cgroups(engine), *_sharing(engine, scratch)]
    traits = [
        "rootless" if engine.rootless else "rootful",
        *[f"runtime {engine.runtime}"] * (engine.runtime not in USUAL_RUNTIMES),
        *["SELinux"] * engine.selinux,
        *["on another kernel"] * (not engine.shares_our_kernel),
    ]
    return Diagnosis(", ".join([engine.version, *traits]), tuple(findings))


def _without_cgroups(engine: Engine) -> Iterator[Finding]:
    if not engine.limits_pids:
        yield Finding(
            "it has no pids controller, so --pids-limit is ignored",
            f"add --ulimit nproc={PROCESS_LIMIT}:{PROCESS_LIMIT} to your own launches; "
            "the reference launch has such a limit",
            blocks=False,
        )


def _sharing(engine: Engine, scratch: Scratch) -> Iterator[Finding]:
    try:
        if not (images := engine.run("images", "--quiet", "--no-trunc").split()):
            yield Finding(
                "it has no image, so whether it sees this machine's files was not tried",
                "run this again once it has one",
                blocks=False,
            )
        elif not (at := shared_scratch(engine, scratch, images[0]).place).is_relative_to(
            scratch.path
        ):
            yield Finding(
                f"it does not see {scratch.path.parent}, so stand-ins go under {at.parents[1]}",
                "nothing, or set TMPDIR to a folder that it shares",
                blocks=False,
            )
    except Blocked as error:
        yield Finding(error.reason, error.fix)


def _podman(engine: Engine, info: dict[str, Any]) -> Iterator[Finding]:
    host = info["host"]
    if not engine.rootless:
        yield Finding(
            "it runs as root, so a verdict says nothing of rootless Podman",
            "run conformance as an ordinary user",
            blocks=False,
        )
    elif not host.get("serviceIsRemote"):
        yield from _rootless_host(host)
    if (info.get("store") or {}).get("graphDriverName") == "vfs":
        yield Finding(
            "its storage driver is vfs, which copies the whole image for each container",
            'set driver = "overlay" under [storage] in ~/.config/containers/storage.conf, '
            "after `podman system reset` (which deletes your images and containers)",
            blocks=False,
        )


def _rootless_host(host: dict[str, Any]) -> Iterator[Finding]:
    maps = host.get("idMappings") or {}
    mapped = min(sum(part["size"] for part in maps.get(k) or ()) for k in ("uidmap", "gidmap"))
    if mapped < _IDS_NEEDED and not shutil.which("newuidmap"):
        yield Finding(
            "newuidmap is not installed, so a container can have only one user",
            f"{installing('uidmap', fedora='shadow-utils')} && podman system migrate",
        )
    elif mapped < _IDS_NEEDED:
        ids = _free_subordinate_ids()
        yield Finding(
            f"this user has too few subordinate ids: {mapped} mapped, {_IDS_NEEDED} needed",
            f'sudo usermod --add-subuids {ids} --add-subgids {ids} "$USER" '
            "&& podman system migrate",
        )
    if not any((host.get(helper) or {}).get("executable") for helper in ("slirp4netns", "pasta")):
        yield Finding(
            "neither slirp4netns nor pasta is installed, so no container can have a network",
            installing("slirp4netns passt"),
        )
    elif os.path.exists(_TUN) and not os.access(_TUN, os.R_OK | os.W_OK):
        yield Finding(
            f"{_TUN} is closed to this user, so no container can have a network",
            f"sudo chmod 666 {_TUN}",
        )


def _free_subordinate_ids() -> str:
    """A range that overlaps nobody's: shared ids would open one user's files to another."""
    first = 100_000
    for path in ("/etc/subuid", "/etc/subgid"):
        try:
            with open(path, errors="replace") as file:
                ranges = [line.strip().split(":")[1:] for line in file]
        except OSError:
            continue
        for numbers in ranges:
            if len(numbers) == 2 and all(number.isdecimal() for number in numbers):
                first = max(first, sum(map(int, numbers)))
    return f"{first}-{first + 65535}"
