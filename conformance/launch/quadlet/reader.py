"""From a `.container` unit to a launch, with the containers that it needs or can reach."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.paths import is_under
from conformance.base.textfile import NO_DRAFTS, Drafts, read_text
from conformance.launch.compose.dependencies import unread_services
from conformance.launch.compose.mirror import refuse_unseen
from conformance.launch.compose.neighbours import neighbour, with_neighbour
from conformance.launch.isolation import in_network_of
from conformance.launch.quadlet.command import Manager, filler
from conformance.launch.quadlet.container import read_container
from conformance.launch.quadlet.generator import Generated, generate
from conformance.launch.quadlet.unit import Unit
from conformance.launch.secrecy import hidden
from conformance.model.launch import Dependency, Flag, Launch, with_difference, with_unreproducible

_SYSTEM_FOLDERS = tuple(f"{each}/containers/systemd" for each in ("/etc", "/run", "/usr/share"))
_ELSEWHERE = "units and drop-ins outside {}, and variables that only systemd has"


def read_quadlet(path: Path, environ: Mapping[str, str], *, drafts: Drafts = NO_DRAFTS) -> Launch:
    """Reads a `.container` unit into a launch. Raises BadInput, or Blocked with no generator.

    `drafts` are read in place of their files."""
    path = _checked(Path(os.path.abspath(path)), drafts)
    manager = Manager(_is_a_users(path), environ)
    own, generated = _generated(path, manager, drafts)
    launch = _with_others(own, {each.name: each for each in generated.units}, manager)
    env_files = (Path(file) for each in (launch, *launch.others) for file in each.files)
    refuse_unseen(drafts, env_files, "it is no unit")
    if not manager.for_user:
        launch = with_difference(launch, "it is a system unit, and the engine is run as this user")
    made = {str(each.source) for each in generated.units}
    refused = [f for f in generated.files if f.endswith(".container") and f not in made]
    unread = [f"{file}: the generator refuses it" for file in refused]
    return replace(
        launch,
        drafts=dict(drafts),
        files=(*generated.files, *launch.files),
        not_measured=(*launch.not_measured, *unread, _ELSEWHERE.format(path.parent)),
    )


def read_filler(path: Path, environ: Mapping[str, str], drafts: Drafts) -> Callable[[str], str]:
    """Gives the function that fills in the specifiers and variables of a value in this unit."""
    manager = Manager(_is_a_users(path), environ)
    return filler(_generated(path, manager, drafts)[0], manager)


def _generated(path: Path, manager: Manager, drafts: Drafts) -> tuple[Unit, Generated]:
    generated = generate(path.parent, manager.environ, for_user=manager.for_user, drafts=drafts)
    own = next((each for each in generated.units if each.source == path), None)
    if own is None:
        raise BadInput(hidden(_refusal(path, generated, drafts), manager.environ))
    return own, generated


def _checked(path: Path, drafts: Drafts) -> Path:
    """The generator resolves links in a folder's path, and not a link to a unit."""
    if os.path.isdir(path):
        found = sorted(path.glob("*.container"))
        if len(found) != 1:
            names = ", ".join(each.name for each in found) or "it has none"
            raise BadInput(f"{path}: name one of its .container units: {names}")
        path = found[0]
    if os.path.exists(path) and not path.is_file():
        raise BadInput(f"{path}: cannot be read: not a regular file")
    read_text(path, drafts=drafts)
    if path.suffix != ".container":
        raise BadInput(f"{path}: Podman reads a container's unit only if it ends in .container")
    if path.stem.endswith("@"):
        link = f"ln -s {path.name} {path.stem}NAME.container"
        raise BadInput(f"{path}: it is a template; give one of its instances, made by `{link}`")
    return Path(os.path.realpath(path.parent)) / path.name


def _is_a_users(path: Path) -> bool:
    is_the_systems = any(is_under(str(path), folder) for folder in _SYSTEM_FOLDERS)
    return not is_the_systems or is_under(str(path), "/etc/containers/systemd/users")


def _refusal(path: Path, generated: Generated, drafts: Drafts) -> str:
    """One unit that cannot be parsed stops them all, and one that is refused stops its users."""
    own = [each for each in generated.complaints if f'"{path.name}"' in each or str(path) in each]
    said = (own or generated.complaints or ["the generator made no service of it"])[0]
    if re.match(r"/.*: line \d+: ", said):
        return said
    said = said.removeprefix(f'converting "{path.name}": ').removesuffix(f" in {path}")
    key = re.search(r"unsupported key '([^']+)'", said)
    lines = [line.partition("=")[0].strip() for line in read_text(path, drafts=drafts).split("\n")]
    place = f"{path}: line {lines.index(key[1]) + 1}" if key and key[1] in lines else str(path)
    others = [each for each in generated.complaints if own and each not in own]
    return "; ".join([f"{place}: {said}", *others[:2]])


def _with_others(own: Unit, units: Mapping[str, Unit], manager: Manager) -> Launch:
    containers = {
        name: unit
        for name, unit in units.items()
        if unit.source.suffix == ".container" and not unit.source.stem.endswith("@")
    }
    order = _start_order(own.name, containers)
    launches, unread = {}, []
    for name in dict.fromkeys([*order, *containers]):
        try:
            launches[units[name].source.stem] = read_container(units[name], units, manager)
        except BadInput as error:
            if name in order:
                raise
            unread.append(unread_services(str(error)))
    needs = {unit.source.stem: _started_before(unit, containers) for unit in containers.values()}
    launches = _with_shared_networks(launches, needs)
    launch = launches[own.source.stem]
    for part in unread:
        launch = with_unreproducible(launch, part)
    by_stem = {unit.source.stem: unit for unit in containers.values()}
    dependencies = tuple(
        Dependency(name, launches[name], _condition(by_stem[name]), needs=tuple(needs[name]))
        for name in needs[launch.service]
    )
    return _with_neighbours(replace(launch, dependencies=dependencies), launches, by_stem, needs)


def _condition(unit: Unit) -> str:
    is_a_job = unit.last("Service", "Type") == "oneshot"
    return "service_completed_successfully" if is_a_job else "service_started"


def _with_neighbours(
    launch: Launch,
    launches: Mapping[str, Launch],
    units: Mapping[str, Unit],
    needs: Mapping[str, list[str]],
) -> Launch:
    namespaces = {name: _namespaces(each) for name, each in launches.items()}
    started = {launch.service, *(each.name for each in launch.dependencies)}
    idle = []
    for name in sorted(launches.keys() - started):
        if found := neighbour(launch.service, name, launches, namespaces):
            found = replace(found, condition=_condition(units[name]), needs=tuple(needs[name]))
            launch = with_neighbour(launch, found)
        else:
            idle.append(name)
    said = f"the containers that are out of {launch.service}'s reach: {', '.join(idle)}"
    return replace(launch, not_measured=(*launch.not_measured, *[said] * bool(idle)))


def _namespaces(launch: Launch) -> dict[str, str]:
    """Names each namespace as a compose file would, by the container that owns it."""
    left_out = {flag.name: flag.value or "" for flag in launch.left_out}
    own = f"container:{left_out.get('--name', launch.service)}"
    given = {"network": launch.network, "pid": launch.pid, "ipc": launch.ipc}
    names = {
        kind: value
        if value and value.startswith(("host", "service:"))
        else left_out.get(f"--{kind}", own)
        for kind, value in given.items()
    }
    return {"network_mode": names.pop("network"), **names}


def _start_order(name: str, containers: Mapping[str, Unit]) -> list[str]:
    """Ends with `name`. Units may want one another."""
    order, seen, pending = [], {name}, [name]
    while pending:
        needed = (each for each in containers[pending[-1]].needs() if each in containers)
        if waiting := next((each for each in needed if each not in seen), None):
            seen.add(waiting)
            pending.append(waiting)
        else:
            order.append(pending.pop())
    return order


def _started_before(unit: Unit, containers: Mapping[str, Unit]) -> list[str]:
    """A container that needs this one in turn cannot start before it."""
    order = _start_order(unit.name, containers)
    first = (name for name in order if unit.name not in _start_order(name, containers))
    return [containers[name].source.stem for name in first]


def _with_shared_networks(
    launches: Mapping[str, Launch], needs: Mapping[str, list[str]]
) -> dict[str, Launch]:
    """`Network=other.container` names a container that we know, and no real one."""
    owners = {
        Flag("--network", f"container:{flag.value}"): name
        for name, launch in launches.items()
        for flag in launch.left_out
        if flag.name == "--name"
    }
    joins = {name: flag for name, e in launches.items() for flag in e.left_out if flag in owners}
    shared = dict(launches)
    for name, flag in joins.items():
        if (owner := owners[flag]) in needs[name]:
            shared[name] = in_network_of(launches[name], flag, owner, launches[owner])
    return shared
