"""A plain Debian image, and small images on top of it."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.base.errors import Blocked
from conformance.base.system import System, this_system
from conformance.images.build import ensure_built, find_image
from conformance.images.cache import cached, fingerprint, locked, run_tool

BASE = "localhost/conformance-base:bookworm"

#: The same, with sudo, doas and a user `agent` (uid 1000).
LAB = "localhost/conformance-lab:bookworm"

#: The lab's, with the firewalls, proxies and clients that a launch's network is made of.
NETWORK = "localhost/conformance-network:bookworm"

_PUBLISHED = "docker.io/library/debian:bookworm-slim"
_LOCAL_CANDIDATES = (_PUBLISHED, "docker.io/library/debian:bookworm")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MMDEBSTRAP = (
    "mmdebstrap",
    "--variant=apt",
    # Without `ps`, pi-subagents fails each workflow command, after a wait.
    "--include=procps",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{part}/*" for part in ("doc", "info", "locale", "man")),
    # These two are copied from the building machine.
    '--customize-hook=rm -f "$1/etc/resolv.conf" "$1/etc/hostname"',
)
_LAB = (
    "--include=sudo,opendoas",
    '--customize-hook=chroot "$1" useradd --uid 1000 --user-group --create-home agent',
)
_NETWORK = (
    *_LAB,
    "--include=iptables,ipset,nftables,iproute2,aggregate",
    "--include=ca-certificates,openssl,curl,jq,bind9-dnsutils",
    "--include=squid-openssl,tinyproxy-bin,dnsmasq-base",
)
#: Keeps apart the tags of images that differ only in their base.
_SUFFIXES = {LAB: "-lab", NETWORK: "-network"}


def ensure_base(engine: Engine) -> str:
    """Gives the base image's tag: a Debian the engine has, else mmdebstrap's, else one pulled."""
    with locked(f"{engine.name}-{BASE}"):
        if find_image(engine, BASE):
            return BASE
        if local := next((name for name in _LOCAL_CANDIDATES if find_image(engine, name)), None):
            engine.run("tag", local, BASE)
        elif shutil.which("mmdebstrap"):
            _import_bootstrapped(engine, BASE, "debian-bookworm.tar")
        else:
            _pull(engine)
    return BASE


def ensure_lab(engine: Engine) -> str:
    """Gives the tag of the image with sudo. mmdebstrap makes it, as builds have no network."""
    with locked(f"{engine.name}-{LAB}"):
        if not find_image(engine, LAB):
            _import_bootstrapped(engine, LAB, "debian-bookworm-lab.tar", *_LAB)
    return LAB


def ensure_network(engine: Engine) -> str:
    """Gives the tag of the image with firewalls and proxies, which mmdebstrap makes too."""
    with locked(f"{engine.name}-{NETWORK}"):
        if not find_image(engine, NETWORK):
            _import_bootstrapped(engine, NETWORK, "debian-bookworm-network.tar", *_NETWORK)
    return NETWORK


def derive(
    engine: Engine,
    containerfile_lines: str,
    files: Mapping[str, bytes] = MappingProxyType({}),
    base: str = "",
    *,
    layered: bool = False,
) -> str:
    """Builds the base with these lines added, once and with no network, and gives the tag.

    `files` is the build context. Those that start with `#!` are executable. With `layered`,
    each line has a layer of its own, on every engine.
    """
    containerfile = f"ARG BASE\nFROM ${{BASE}}\n{containerfile_lines}\n" + "# layered\n" * layered
    context = {**files, "Containerfile": containerfile.encode()}
    tag = f"localhost/conformance-derived:{fingerprint(context)}{_SUFFIXES.get(base, '')}"
    return ensure_built(
        engine, tag, base=base or ensure_base(engine), files=context, layered=layered
    )


def _import_bootstrapped(engine: Engine, tag: str, name: str, *options: str) -> None:
    def bootstrap(archive: Path) -> None:
        fix = f"pull Debian instead, then run this again: {engine.name} pull {_PUBLISHED}"
        run_tool([*_MMDEBSTRAP, *options, "bookworm", str(archive)], cwd=Path("/"), fix=fix)

    archive = cached(name, bootstrap)
    settings = ("--change", f"ENV PATH={_PATH}", "--change", 'CMD ["bash"]')
    engine.run("import", *settings, str(archive), tag, timeout=600)


def _pull(engine: Engine) -> None:
    try:
        engine.run("pull", _PUBLISHED, timeout=600)
    except EngineRefused as error:
        raise Blocked(
            f"{engine.name} has no Debian image, and {error.reason}",
            "install mmdebstrap, which makes one with no registry: sudo apt-get install mmdebstrap"
            if this_system() is System.DEBIAN
            else f"give it one, as by: {engine.name} pull {_PUBLISHED}",
        ) from None
    engine.run("tag", _PUBLISHED, BASE)
