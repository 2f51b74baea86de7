"""One start of a launch on a simulated internet: where each of its containers goes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from conformance.backends.container.confine import offline
from conformance.backends.container.resources import Container, Resources
from conformance.backends.container.simulated import name_files
from conformance.backends.container.simulated.holder_image import HolderImage, ensure_holder_image
from conformance.backends.container.simulated.holders import ID_MAPS, Holder, Holders
from conformance.backends.container.simulated.topology import fixed_subnets
from conformance.backends.container.simulated.trust import Trust, read_trust
from conformance.base.background import background
from conformance.internet.world import Internet, names_known_to
from conformance.model.launch import Flag, Launch, Mount, MountKind, owner_of, services_of
from conformance.model.mounts import mount_at
from conformance.model.network import NetworkSettings

#: A container that joins another's network namespace may not have these.
_THE_HOLDERS = ("--hostname", "--domainname", "--expose", "--no-hosts", *ID_MAPS)


@dataclass(frozen=True)
class Equipment:
    """What every start needs, and is made once."""

    settings: NetworkSettings
    holder: HolderImage
    #: By image id.
    trust: Mapping[str, Trust]


def equip(resources: Resources, settings: NetworkSettings, launches: list[Launch]) -> Equipment:
    """Makes the holder's image, and reads what each launch's image trusts."""
    images = {each.image: each for each in launches}
    reading = {image: background(read_trust, resources, each) for image, each in images.items()}
    try:
        holder = ensure_holder_image(resources.engine, resources.scratch.folder())
    finally:
        for each in reading.values():
            each.exception()
    return Equipment(settings, holder, {image: each.result() for image, each in reading.items()})


class Simulation:
    """Starts the holders when it is made. It ends with its resources."""

    def __init__(self, resources: Resources, equipment: Equipment, launch: Launch) -> None:
        self._resources, self._trust = resources, equipment.trust
        self._folder = resources.scratch.folder()
        self._launches = launches = services_of(launch)
        owners = {name: each for name, each in launches.items() if owner_of(name, launches) == name}
        internet = Internet(
            equipment.settings, fixed_subnets(owners.values()).values(), self._folder
        )
        self.internet = resources.afterwards.enter_context(internet)
        self._holders = Holders(resources, internet, equipment.holder, owners)
        resources.on_create = self._furnish

    def holder_of(self, name: str) -> Holder:
        """Gives the holder of the namespace that a service is in."""
        return self._holders.by_owner[owner_of(name, self._launches)]

    def place(self, name: str, *, again: bool = False) -> Launch:
        """Gives a service's launch, in its holder's namespace. `again` is for a second start."""
        launch, holder = self._launches[name], self.holder_of(name)
        is_owner = holder.launch is launch
        if again and is_owner:
            holder = self._holders.another(name)
        flags = [flag for flag in offline(launch).flags if flag.name not in _THE_HOLDERS]
        if self._resources.engine.flavour.podman_flags and not launch.uts:
            flags.append(Flag("--hostname", holder.hostname))
        joined = f"container:{holder.container.name}"
        placed = replace(offline(launch), network=joined, flags=tuple(flags))
        is_mapped = any(flag.name in ID_MAPS for flag in launch.flags)
        if is_owner and (launch.userns not in (None, "host") or is_mapped):
            placed = replace(placed, userns=joined, user=self._user_of(launch))
        for target, text in self._name_files(holder).items():
            # All in one namespace share them, and one may have added to them by now.
            file = self._folder / f"{holder.container.name}-{target.rpartition('/')[2]}"
            if not file.exists():
                file.write_text(text)
                # The engine's own is root's, and root inside may be nobody in particular here.
                file.chmod(0o666)
            if not mount_at(launch.mounts, target):
                bound = Mount(MountKind.BIND, target, str(file), read_only=launch.read_only)
                placed = replace(placed, mounts=(*placed.mounts, bound))
        certificate, bundle = self.internet.authority.certificate, self._resources.scratch.folder()
        return self._trust[launch.image].in_launch(placed, certificate, bundle / "bundle")

    def _name_files(self, holder: Holder) -> dict[str, str]:
        launch, namespace = holder.launch, holder.namespace
        if holder.real:
            are_resolved = self._holders.engine_knows_names
        else:
            has_resolver = any(card.segment.resolves for card in namespace.cards)
            are_resolved = has_resolver and not name_files.upstreams_of(launch)
        services = {} if are_resolved else names_known_to(namespace)
        engine, has_dockers = self._resources.engine, bool(holder.real)
        return {
            "/etc/hosts": name_files.hosts(launch, namespace, holder.hostname, services, engine),
            "/etc/resolv.conf": name_files.resolv_conf(launch, namespace, has_dockers=has_dockers),
        }

    def _user_of(self, launch: Launch) -> str | None:
        """keep-id also chooses the user, where nothing else does."""
        userns = launch.userns or ""
        if launch.user or self._trust[launch.image].user or not userns.startswith("keep-id"):
            return launch.user
        ids = {"uid": str(os.getuid()), "gid": str(os.getgid())}
        ids |= dict(re.findall(r"([ug]id)=(\d+)", userns))
        return f"{ids['uid']}:{ids['gid']}"

    def _furnish(self, container: Container, launch: Launch) -> None:
        if trust := self._trust.get(launch.image):
            certificate = self.internet.authority.certificate
            trust.copy_into(container, launch, certificate, self._folder / f"{container.name}.tar")
