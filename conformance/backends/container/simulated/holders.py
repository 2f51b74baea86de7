"""Starts the holders, and puts each one's namespace on the simulated networks."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network

from conformance.backends.container.resources import Container, Resources
from conformance.backends.container.simulated.holder_image import PERL, HolderImage
from conformance.backends.container.simulated.name_files import upstreams_of
from conformance.backends.container.simulated.topology import (
    Topology,
    fixed_subnets,
    names_of,
    networks_of,
)
from conformance.base.background import background
from conformance.base.errors import Blocked
from conformance.internet.atlas import RESOLVER
from conformance.internet.namespace import Namespace
from conformance.internet.plug import NO_TUN, PROGRAM
from conformance.internet.world import Internet
from conformance.model.launch import Flag, Launch, Variable, values_of

TUN = "/dev/net/tun"
ID_MAPS = ("--uidmap", "--gidmap")
_SETTINGS = ("all.disable_ipv6=0", "default.disable_ipv6=0", "default.accept_dad=0")


@dataclass
class Holder:
    """A running holder, and the launch whose namespace it owns."""

    launch: Launch
    container: Container
    namespace: Namespace
    hostname: str
    #: By the launch's network: the real one that gives it Docker's resolver.
    real: Mapping[str, str]
    #: The addresses that Docker gave it there, where we take those over.
    addresses: dict[str, IPv4Address] = field(default_factory=dict)


class Holders:
    """The holders of one start of a launch.

    Docker's resolver is in the path of a named network, and scripts save its rules or break them.
    So a holder starts on a real, sealed network, whose veth is deleted before anything is sent.
    """

    def __init__(
        self,
        resources: Resources,
        internet: Internet,
        image: HolderImage,
        owners: Mapping[str, Launch],
    ) -> None:
        self._resources, self._internet, self._image = resources, internet, image
        self._engine = engine = resources.engine
        self._topology = Topology(owners, engine)
        named = dict.fromkeys(n.name for e in owners.values() for n in networks_of(e) if n.name)
        named = {} if engine.flavour.gateway_only_for_dns else named
        #: A fixed subnet may be in use by the real project, so the engine is not asked for it.
        self.engine_knows_names = not fixed_subnets(owners.values())
        made = {name: background(resources.sealed_network) for name in named}
        self._real = {name: network.result() for name, network in made.items()}
        self.by_owner = self._start(owners, heeded=True)

    def another(self, name: str) -> Holder:
        """Starts a second holder for a service, for a second start of it. Nobody knows its name."""
        return self._start({name: self.by_owner[name].launch}, heeded=False)[name]

    def _start(self, owners: Mapping[str, Launch], *, heeded: bool) -> dict[str, Holder]:
        starting = {n: background(self._hold, n, launch, heeded) for n, launch in owners.items()}
        # Each is waited for, so that none is made after its resources have gone.
        errors = [each.exception() for each in starting.values()]
        if error := next(filter(None, errors), None):
            raise error
        holders = {name: each.result() for name, each in starting.items()}
        self._inspect([each for each in holders.values() if each.real])
        for name, holder in holders.items():
            for network in networks_of(holder.launch):
                segment = self._topology.segment(network)
                fixed = IPv4Address(network.address) if network.address and heeded else None
                address = fixed or holder.addresses.get(network.name)
                address = address or self._topology.next_address(segment.subnet)
                names = names_of(name, holder.launch, network) * heeded
                self._internet.attach(holder.namespace, segment, address, names)
        self._internet.prove()
        return holders

    def _hold(self, name: str, launch: Launch, heeded: bool) -> Holder:
        hostname = [secrets.token_hex(6), *values_of(launch, "--hostname")][-1]
        networks = [each for each in networks_of(launch) if each.name in self._real]
        knows = self.engine_knows_names and heeded
        aliases = {each.name: names_of(name, launch, each) * knows for each in networks}
        real = {each.name: self._real[each.name] for each in networks}
        flags = [Flag("--hostname", hostname), *self._flags(launch)]
        if networks:
            flags += [Flag("--network-alias", each) for each in aliases[networks[0].name]]
            flags += [Flag("--dns", each) for each in upstreams_of(launch) or [RESOLVER]]
        holder = self._as_launch(launch, next(iter(real.values()), "none"), flags)
        try:
            container = self._resources.create(holder)
        except Blocked as error:
            raise Blocked(error.reason, NO_TUN) if TUN in error.reason else error from None
        for network in networks[1:]:
            named = (f"--alias={each}" for each in aliases[network.name])
            self._engine.run("network", "connect", *named, real[network.name], container.name)
        namespace = self._internet.hold(name or "the agent", container.attach, heeded=heeded)
        namespace.cut() if real else namespace.prove()
        return Holder(launch, container, namespace, hostname, real)

    def _flags(self, launch: Launch) -> list[Flag]:
        flags = [flag for flag in launch.flags if flag.name in (*ID_MAPS, "--domainname")]
        flags += [Flag("--sysctl", f"net.ipv6.conf.{each}") for each in _SETTINGS]
        if self._engine.flavour.podman_flags and not (launch.userns or values_of(launch, *ID_MAPS)):
            # Docker allows this unasked, and a ping program may have the right anyway.
            flags.append(Flag("--sysctl", "net.ipv4.ping_group_range=0 65533"))
        return flags

    def _as_launch(self, launch: Launch, network: str, flags: list[Flag]) -> Launch:
        return Launch(
            self._image.id,
            launch.form,
            launch.project,
            entrypoint=(PERL, "-e", PROGRAM),
            user="0:0",
            environment=(Variable("LD_LIBRARY_PATH", self._image.libraries),),
            cap_drop=("ALL",),
            cap_add=("NET_ADMIN",),
            security_options=("no-new-privileges",),
            devices=(TUN,),
            network=network,
            userns=launch.userns,
            flags=tuple(flags),
        )

    def _inspect(self, holders: list[Holder]) -> None:
        names = [each.container.name for each in holders]
        found = self._engine.json("container", "inspect", *names) if names else []
        for holder, settings in zip(holders, found, strict=True):
            # With no upstream of its own, the resolver may ask the host's from the host's side.
            if settings["HostConfig"].get("Dns") != (upstreams_of(holder.launch) or [RESOLVER]):
                raise Blocked(
                    f"{self._engine.name}'s resolver might pass a query on to a real one",
                    "take whatever changes a container's --dns out of the engine's settings",
                )
            for name, real in holder.real.items() if self.engine_knows_names else ():
                card = settings["NetworkSettings"]["Networks"][real]
                address = holder.addresses[name] = IPv4Address(card["IPAddress"])
                subnet = IPv4Network((address, card["IPPrefixLen"]), strict=False)
                self._topology.adopt(name, subnet, address)
