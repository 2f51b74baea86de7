"""Makes one launch, with its neighbours, of the containers that a launcher asked for."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.launch.compose.neighbours import neighbour, with_neighbour
from conformance.launch.compose.storage import with_volumes_from
from conformance.launch.creations import with_volumes
from conformance.launch.flag_effects import with_flags
from conformance.launch.isolation import in_network_of
from conformance.launch.mounts import MOUNT_PROMISES
from conformance.launch.networks import as_made, with_networks
from conformance.launcher.addresses import addresses_in, with_told_addresses
from conformance.launcher.builds import recipe_for
from conformance.launcher.choosing import agents_session, set_up_of
from conformance.launcher.questions import network_named
from conformance.launcher.shim import INPUT
from conformance.launcher.state import Container, Refusal, Session, State, is_id
from conformance.model.launch import (
    Dependency,
    Flag,
    Form,
    Hook,
    Launch,
    Mount,
    MountKind,
    NamedNetwork,
    Neighbour,
    Unreproducible,
    with_difference,
    with_unreproducible,
)
from conformance.model.promises import Promise
from conformance.stand_ins.captured import holds_a_login

_PRIVILEGED = Unreproducible(
    "the launcher's `exec --privileged`",
    "it could change any mount, and mounts are measured without the launcher's set-up",
    "drop --privileged from that `exec`, or do its work in the image",
    (*MOUNT_PROMISES, Promise.READ_ONLY_ROOT, Promise.NO_CAPABILITIES),
)
_DETACHED = ("/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh")


def assemble(agent: Container, state: State, project: Path) -> Launch:
    """Gives the agent's launch. What ran beside it, and is in its reach, comes with it."""
    others = {each.title: each for each in agent.beside if each.title != agent.title}
    session = agents_session(agent)
    made = {**others, agent.title: agent}
    given = {title: each.launch for title, each in others.items()}
    given[agent.title] = _with_set_up(session.launch if session else agent.launch, agent)
    used = addresses_in(given.values())
    launches: dict[str, Launch] = {}
    for title, each in made.items():
        launch = _settled(given[title], each, state, others, launches)
        launches[title] = with_told_addresses(launch, each, state, used)
    launch = launches[agent.title]
    if any(each.options.on("privileged") for each in agent.sessions if each is not session):
        launch = with_unreproducible(launch, _PRIVILEGED)
    # Compose says which services the agent's needs. Of the rest, it may need any that it reaches.
    needed = {each.name: each for each in launch.dependencies if each.name in others}
    dependencies = [replace(each, launch=launches[name]) for name, each in needed.items()]
    for found in _in_reach(agent.title, launches, made):
        if found.shares and not others[found.name].service:
            kind, _, owner = (found.launch.network or "").partition(":")
            needs = (owner,) * (kind == "service")
            dependencies.append(Dependency(found.name, found.launch, needs=needs))
        elif found.name not in needed:
            needs = tuple(each.name for each in others[found.name].launch.dependencies)
            launch = with_neighbour(launch, replace(found, needs=needs))
    return replace(
        _with_copies(launch, agent),
        project=project,
        service=agent.title,
        dependencies=tuple(dependencies),
    )


def _with_set_up(launch: Launch, agent: Container) -> Launch:
    """Each `exec` that comes before the agent's own is a hook."""
    hooks = (_hook(each, agent.launch) for each in set_up_of(agent) if each.command)
    return replace(launch, hooks=(*launch.hooks, *hooks))


def _hook(session: Session, container: Launch) -> Hook:
    return Hook(
        "the launcher's `exec`",
        _DETACHED * session.options.on("detach") + session.command,
        session.launch.exec_user or container.user,
        session.launch.workdir,
        tuple(each for each in session.launch.environment if each not in container.environment),
        session.options.on("privileged"),
    )


def _in_reach(
    agent: str, launches: Mapping[str, Launch], made: Mapping[str, Container]
) -> Iterator[Neighbour]:
    modes = {title: _namespaces(each, made) for title, each in launches.items()}
    found = (neighbour(agent, title, launches, modes) for title in launches if title != agent)
    return filter(None, found)


def _namespaces(launch: Launch, made: Mapping[str, Container]) -> dict[str, str]:
    """Names each namespace as a compose file would. One that it joins may be the agent's own."""
    modes = {"network": launch.network or "", "pid": launch.pid or "", "ipc": launch.ipc or ""}
    for flag in launch.left_out:
        kind, _, reference = (flag.value or "").partition(":")
        if flag.name[2:] in modes and kind == "container" and (owner := _title(reference, made)):
            modes[flag.name[2:]] = f"service:{owner}"
    return {"network_mode": modes.pop("network"), **modes}


def _title(reference: str, made: Mapping[str, Container]) -> str | None:
    same = (t for t, each in made.items() if reference == each.name or is_id(reference, each.id))
    return next(same, None)


def _settled(
    launch: Launch,
    made: Container,
    state: State,
    others: Mapping[str, Container],
    earlier: Mapping[str, Launch],
) -> Launch:
    """With what its names stand for: images, networks, volumes and other containers."""
    image = state.image(launch.image)
    launch = replace(launch, form=Form.LAUNCHER, image=image, build=recipe_for(image, state))
    launch = _with_containers(launch, {t: c for t, c in others.items() if t in earlier}, earlier)
    launch = _with_networks(launch, made, state)
    launch = with_volumes(launch, state.volumes)
    own = launch.dependencies if made.title not in others else ()
    return replace(launch, dependencies=own, origin="the launcher")


def _with_containers(
    launch: Launch, known: Mapping[str, Container], earlier: Mapping[str, Launch]
) -> Launch:
    """Another container's network and volumes are no longer unknown, where we saw it made."""
    sources = [flag for flag in launch.left_out if flag.name == "--volumes-from"]
    if all(_title((flag.value or "").partition(":")[0], known) for flag in sources):
        for flag in sources:
            name, colon, mode = (flag.value or "").partition(":")
            written = f"{_title(name, known)}{colon}{mode}"
            launch = replace(
                launch,
                left_out=tuple(each for each in launch.left_out if each != flag),
                unreproducible=tuple(p for p in launch.unreproducible if p.what != flag.name),
            )
            launch = with_volumes_from(launch, written, earlier)
    for flag in launch.left_out:
        kind, _, name = (flag.value or "").partition(":")
        if (flag.name, kind) == ("--network", "container") and (owner := _title(name, known)):
            launch = in_network_of(launch, flag, owner, earlier[owner])
    return launch


def _with_networks(launch: Launch, made: Container, state: State) -> Launch:
    is_on_the_default = launch.network in (None, "default") and not launch.networks
    names = ["bridge"] * is_on_the_default + [each.name for each in made.joined]
    given = launch.network
    launch = with_flags(launch, [Flag("--network", name) for name in names], {})
    joined = {each.name for each in launch.networks}
    launch = with_networks(
        launch, [*launch.networks, *(n for n in made.joined if n.name in joined)]
    )
    networks = [_as_made(each, state) if each.external else each for each in launch.networks]
    return replace(
        with_networks(launch, networks), network=launch.network if made.joined else given
    )


def _as_made(network: NamedNetwork, state: State) -> NamedNetwork:
    try:
        return as_made(network, network_named(state, network.name))
    except Refusal:
        return network


def _with_copies(launch: Launch, made: Container) -> Launch:
    """A login that is copied in is as good as mounted. Any other copy is left out."""
    for number, (source, target) in enumerate(made.copied, 1):
        what = f"what the launcher {'pipes in' if INPUT in source else f'copies to {target}'}"
        if holds_a_login(f"{launch.captured}{os.path.realpath(source)}"):
            mount = Mount(MountKind.BIND, f"/copied-in/{number}", source, read_only=True)
            said = f"{what} is measured as a read-only mount at {mount.target}"
            launch = with_difference(replace(launch, mounts=(*launch.mounts, mount)), said)
        else:
            launch = with_difference(launch, f"{what} is left out")
    return launch
