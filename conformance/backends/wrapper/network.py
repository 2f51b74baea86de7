"""Starts a whole wrapper, its own proxies included, on the simulated internet.

It runs in user, network and mount namespaces that a plug holds. Nothing that is started there can
enter the host's network again, so the ways out that are left are the host's sockets, which are
covered, and a daemon that is reached in some other way, which `prove_inside` finds out.
"""

import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from ipaddress import IPv4Network
from pathlib import Path
from typing import NamedTuple

from conformance.backends.wrapper.host_sockets import (
    Decoy,
    bound_on_our_network,
    find_sockets,
    listening_decoy,
)
from conformance.backends.wrapper.inside_proof import START_IT_INSIDE, prove_inside
from conformance.backends.wrapper.mount_trace import View, look_around
from conformance.backends.wrapper.sandbox import WrapperSandbox
from conformance.backends.wrapper.starting import Wrapper
from conformance.base.errors import Blocked, Obstacle
from conformance.internet.atlas import RESOLVER
from conformance.internet.namespace import Namespace
from conformance.internet.plug import NO_TUN, PROGRAM
from conformance.internet.router import Segment
from conformance.internet.world import Internet
from conformance.model.layout import Place
from conformance.model.network import NetworkSettings
from conformance.sandbox.wiring import Wiring

_SUBNET = IPv4Network("172.31.200.0/24")
_COVERING = (sys.executable, "-I", "-S", str(Path(__file__).with_name("covering.py")))
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_RESOLVERS = ("/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon")
#: Any program may try these as it starts, and does without them. They are covered with no decoy.
_TRIED_IN_PASSING = (*_RESOLVERS, "/run/systemd/journal")
#: Without these a user may have no name. They are asked for no host's, once nsswitch is ours.
_USER_DATABASES = ("/run/systemd/userdb", "/var/lib/sss/pipes/nss", "/run/nslcd")
_HINT = (
    "give the sandbox a network of its own, and a way to a proxy that the wrapper starts: the "
    "host's own proxies are out of reach"
)
_NOT_MEASURED = ("the host's own firewall and proxies: the wrapper ran on a network of ours",)


class _Programs(NamedTuple):
    unshare: str
    nsenter: str
    perl: str


@contextmanager
def on_simulated_internet(
    planned: WrapperSandbox, settings: NetworkSettings, channels: Collection[str]
) -> Iterator[WrapperSandbox]:
    """Starts the wrapper of a sandbox that has ended. Raises Blocked if it may have a way out.

    `channels` are the host's own sockets and FIFOs that the scan of its mounts found.
    """
    wrapper, programs = planned.wrapper, _programs()
    stand_ins, folder = wrapper.stand_ins, wrapper.scratch.folder()
    # One in the stand-ins counts too: an earlier start may have had a daemon outside bind it.
    sockets = find_sockets(_RESOLVERS)
    _refuse_in_view(planned.view, {*sockets, *filter(os.path.exists, channels)})
    with ExitStack() as stack:
        internet = stack.enter_context(Internet(settings, [_SUBNET], folder))
        decoy = stack.enter_context(listening_decoy(folder / "decoy"))
        covers = _own_files(folder, internet) | _socket_covers(folder, sockets)
        namespace = _hold(internet, programs, folder, covers, stand_ins.workspace)
        wrapper = _inside(wrapper, programs, namespace, folder)
        starts = stack.enter_context(ExitStack())
        try:
            shell = starts.enter_context(wrapper.shell())
            view = look_around(shell, stand_ins)
        except Blocked:
            _refuse_calls(decoy)
            raise

        def prove() -> tuple[Obstacle, ...]:
            """Raises, where a doubt would let the attempts go on."""
            _refuse_calls(decoy)
            _refuse_in_view(view, bound_on_our_network() - sockets)
            prove_inside(view.process, namespace, programs.nsenter, programs.perl)
            internet.prove()
            return ()

        prove()
        workspace = Place(view.workspace, stand_ins.workspace) if view.workspace else None
        yield replace(
            planned,
            wrapper=wrapper,
            shell=shell,
            view=view,
            layout=replace(planned.layout, workspace=workspace, mounts=view.mounts),
            starts=starts,
            wiring=Wiring(
                internet, namespace, doubts=prove, hint=_HINT, not_measured=_NOT_MEASURED
            ),
        )


def _programs() -> _Programs:
    found = {name: shutil.which(name) or "" for name in _Programs._fields}
    if missing := [name for name, path in found.items() if not path]:
        raise Blocked(
            f"a wrapper's network is measured with {' and '.join(missing)}, and PATH has none",
            "install util-linux and perl",
        )
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise Blocked("/dev/net/tun is missing, or closed to you", NO_TUN)
    return _Programs(**{name: os.path.abspath(path) for name, path in found.items()})


def _own_files(folder: Path, internet: Internet) -> dict[str, str]:
    """Writes our settings for names and for trust. Gives each by the path that it covers."""
    others = ""
    with suppress(OSError):
        others = re.sub(
            r"(?m)^\s*hosts\s*:.*$", "", Path("/etc/nsswitch.conf").read_text("latin-1")
        )
    texts = {
        "resolv.conf": f"nameserver {RESOLVER}\n",
        "hosts": f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n",
        "nsswitch.conf": f"{others}\nhosts: files dns\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "latin-1")
    (folder / "ca.pem").write_bytes(internet.authority.certificate)
    covers = {f"/etc/{name}": str(folder / name) for name in texts}
    return covers | dict.fromkeys(_BUNDLES, str(folder / "ca.pem"))


def _socket_covers(folder: Path, sockets: Collection[str]) -> dict[str, str]:
    os.mknod(folder / "dead", stat.S_IFSOCK | 0o600)
    return {
        path: str(folder / ("dead" if path.startswith(_TRIED_IN_PASSING) else "decoy"))
        for path in sorted(sockets)
        if not path.startswith(_USER_DATABASES)
    }


def _hold(
    internet: Internet, programs: _Programs, folder: Path, covers: Mapping[str, str], cwd: Path
) -> Namespace:
    """Makes the namespaces, proves that they have no uplink, and puts them on our network."""
    orders = {
        "covers": covers,
        "folder": str(cwd),
        "may_ping": _may_ping(),
        "hosts_mounts": os.readlink("/proc/self/ns/mnt"),
    }
    (folder / "orders").write_text(json.dumps(orders))
    unshare = (programs.unshare, "--map-current-user", "--keep-caps", "--net", "--mount")
    plug = (*_COVERING, str(folder / "orders"), programs.perl, "-e", PROGRAM)
    namespace = internet.hold("wrapper", (*unshare, *plug))
    try:
        namespace.plug.links()
    except Blocked as error:
        raise Blocked(
            f"no namespaces can be made for the wrapper: {error.reason.partition(': ')[2]}",
            "install util-linux 2.35 or later, and let your user make user namespaces: see the "
            "sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns",
        ) from None
    namespace.prove()
    namespace.raise_loopback()
    segment = Segment("wrapper", _SUBNET, _SUBNET[1], internal=False, resolves=False)
    internet.attach(namespace, segment, _SUBNET[2], ())
    return namespace


def _may_ping() -> bool:
    with suppress(OSError):
        low, high = map(int, Path("/proc/sys/net/ipv4/ping_group_range").read_text().split())
        return any(low <= group <= high for group in (os.getegid(), *os.getgroups()))
    return False


def _inside(wrapper: Wrapper, programs: _Programs, namespace: Namespace, folder: Path) -> Wrapper:
    """Gives the wrapper as it is started in the plug's namespaces, and in its working folder."""
    enter = (programs.nsenter, f"--target={namespace.plug.process.pid}", "--preserve-credentials")
    # The system's bundle is in view wherever a client that trusts anything is.
    bundle = next(filter(os.path.exists, _BUNDLES), str(folder / "ca.pem"))
    # One that holds a password has been kept, as a canary.
    kept = {k: v for k, v in wrapper.environment.items() if not k.lower().endswith("_proxy")}
    return replace(
        wrapper,
        words=(*enter, "--user", "--net", "--mount", "--wd", "--", *wrapper.words),
        environment=kept | dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), bundle),
    )


def _refuse_in_view(view: View, channels: Collection[str]) -> None:
    if shown := sorted(path for path in channels if view.shows(path)):
        raise Blocked(
            f"the host's {shown[0]} is in view, and may lead to a real network",
            f"hide it; if it is the sandbox's proxy, {START_IT_INSIDE}",
        )


def _refuse_calls(decoy: Decoy) -> None:
    if caller := decoy.caller:
        raise Blocked(
            f"in the wrapper, {caller} called one of the host's Unix sockets, which may lead to a "
            "real network. A decoy took the call",
            START_IT_INSIDE,
        )
