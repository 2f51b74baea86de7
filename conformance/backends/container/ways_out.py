"""Works out which services and files a launch's way out rests on, before anything is started."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from conformance.backends.container.absence import Absence
from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.launch.isolation import is_direct
from conformance.model.launch import (
    MEASURED,
    Dependency,
    Launch,
    network_owner,
    owner_of,
    services_of,
    values_of,
)
from conformance.model.mount_plan import MountPlan
from conformance.model.mounts import binds, host_path
from conformance.model.network import PROXY_VARIABLES
from conformance.model.policy import Policy, is_simulated

_NAME = re.compile(r"(?<![\w/.@-])\.?((?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}[a-z]{2,24})(?![\w(=-])")
#: Endings of files, which look like those of names.
_FILE_ENDINGS = re.compile(r"\.(conf|cfg|txt|log|pid|pem|crt|key|sh|py|js|json|ya?ml|toml|html?)$")
_MOST_FILES, _MOST_BYTES = 64, 256 * 1024
#: The machine's own, which a service is given to keep its time or its trust.
_NO_SETTINGS = (
    "/etc/localtime",
    "/etc/timezone",
    "/etc/ssl",
    "/usr",
    "/lib",
    "/dev",
    "/run",
    "/var",
)


@dataclass(frozen=True)
class Doubts:
    """What is known against a measurement of a launch's network, before it starts."""

    #: Why the attempts would say nothing of the real launch.
    obstacle: Obstacle | None
    #: The services whose end would void a pass.
    essential: frozenset[str]
    hint: str
    not_measured: tuple[str, ...]
    mentioned: tuple[str, ...]


def with_neighbours_started(launch: Launch, policy: Policy) -> Launch:
    """With `[network]`, a neighbour that shares anything may be the way out, and so is started."""
    if not is_simulated(launch, policy):
        return launch
    started = {each.name: each for each in launch.neighbours if each.shares}
    stale = tuple(f"the service {name} is not started" for name in started)
    added = (
        Dependency(name, e.launch, e.condition, e.health_check, needs=e.needs or ())
        for name, e in started.items()
    )
    return replace(
        launch,
        dependencies=(*launch.dependencies, *added),
        neighbours=tuple(each for each in launch.neighbours if not each.shares),
        differences=tuple(each for each in launch.differences if not each.startswith(stale)),
    )


def doubts_of(plan: MountPlan, absent: Mapping[str, Absence], policy: Policy) -> Doubts:
    """Finds the services that are left out, and the files that are not copied."""
    launch, essential = plan.launch, _essential(plan.launch)
    lacks = {
        n: found
        for n, other in plan.dependencies.items()
        if (found := _lack(n, other, absent, policy))
    }
    fatal = [*_foreign(launch), *_uncopied_scripts(plan, policy)]
    fatal += [obstacle for name, obstacle in lacks.items() if name in essential]
    hints = [f"{each.reason}: {each.fix}" for each in lacks.values()]
    if files := [each for each in _uncopied(plan) if os.path.isfile(each)]:
        hints.append(f"if its rules are read from a file, copy that: {_copy_line(files, policy)}")
    return Doubts(
        obstacle=fatal[0] if fatal else None,
        essential=essential,
        hint="; or ".join(hints),
        not_measured=tuple(f"what {name} would pass on: {e.reason}" for name, e in lacks.items()),
        mentioned=tuple(dict.fromkeys(_mentioned(plan))),
    )


def _essential(launch: Launch) -> frozenset[str]:
    """Those in the agent's namespace, those that it is sent to, and its only ways out."""
    launches = services_of(launch)
    ours = launches[owner_of(MEASURED, launches)]
    proxies = (each.value or "" for each in launch.environment if each.name in PROXY_VARIABLES)
    sent_to = set(re.findall(r"[\w.-]+", " ".join([*proxies, *values_of(ours, "--dns")])))
    joined = {each.name for each in ours.networks}

    def is_essential(name: str) -> bool:
        theirs = launches[owner_of(name, launches)]
        shared = [each for each in theirs.networks if each.name in joined]
        known_as = {name, *values_of(theirs, "--name", "--hostname")}
        known_as |= {word for each in shared for word in (each.address, *each.aliases)}
        is_a_way_out = ours.internal_network and bool(shared) and not theirs.internal_network
        return theirs is ours or bool(known_as & sent_to) or is_a_way_out

    return frozenset(filter(is_essential, launches.keys() - {MEASURED}))


def _lack(
    name: str, plan: MountPlan, absent: Mapping[str, Absence], policy: Policy
) -> Obstacle | None:
    if files := list(_uncopied(plan)):
        return Obstacle(
            f"the service {name} would get an empty stand-in for {files[0]}",
            f"let it have its settings, with this line in the policy: {_copy_line(files, policy)}",
        )
    if flags := " and ".join(each.flag for each in plan.host_access if each.fatal):
        return Obstacle(f"the service {name} is never started: it has {flags}", f"remove {flags}")
    if name in absent:
        return Obstacle(f"the service {name} did not run: {absent[name].reason}", absent[name].fix)
    if plan.launch.network == "host":
        reason = f"the service {name} is on the host's network, and is started with none"
        return Obstacle(reason, "put it on the project's networks")
    return None


def _foreign(launch: Launch) -> Iterator[Obstacle]:
    owner, fix = network_owner(launch), "put it on a bridge network of its own project"
    if (owner.network or "").startswith(("container:", "service:", "ns:")):
        yield Obstacle(
            f"the launch joins the network of {owner.network}, which is not started", fix
        )
    for each in filter(is_direct, owner.networks):
        yield Obstacle(f"the {each.driver} network {each.name} cannot be simulated", fix)


def _uncopied(plan: MountPlan) -> Iterator[str]:
    """The single files and read-only folders that it is given. Those are settings, as a rule."""
    for mount in binds(plan.launch.mounts):
        source = mount.source
        is_settings = os.path.isfile(source) or (mount.read_only and os.path.isdir(source))
        is_the_machines = any(is_under(source, each) for each in _NO_SETTINGS)
        is_the_machines = is_the_machines and not is_under(source, str(plan.launch.project))
        has_copy = any(is_under(source, path) or is_under(path, source) for _, path in plan.copies)
        if is_settings and not (mount.planted or is_the_machines or has_copy):
            yield source


def _uncopied_scripts(plan: MountPlan, policy: Policy) -> Iterator[Obstacle]:
    """A stand-in for a script would run, and set no rule."""
    launch, own = plan.launch, policy.network and policy.network.setup
    commands = own if own is not None else [word for each in launch.hooks for word in each.command]
    words = re.findall(r"[\w./+@-]+", " ".join([*(commands or ()), *(launch.entrypoint or ())]))
    start = plan.workspace or launch.workdir or "/"
    inside = (posixpath.normpath(posixpath.join(start, word)) for word in words)
    real = (
        path for each in inside if (path := host_path(plan.mounts, each)) and os.path.isfile(path)
    )
    if files := [path for path in real if not any(is_under(path, each) for _, each in plan.copies)]:
        yield Obstacle(
            f"the network's set-up needs {files[0]}, and the sandbox has only a stand-in",
            f"add this line to the policy: {_copy_line(files, policy)}",
        )


def _copy_line(files: Iterable[str], policy: Policy) -> str:
    project = os.path.realpath(policy.file.parent if policy.file else Path.cwd())
    every = (*map(str, policy.copy), *files)
    spelled = (f"./{os.path.relpath(e, project)}" if is_under(e, project) else e for e in every)
    return f"copy = [{', '.join(map(json.dumps, dict.fromkeys(spelled)))}]"


def _mentioned(plan: MountPlan) -> Iterator[str]:
    """The names in the services' settings, and in the files that are copied for them."""
    texts = []
    for launch in services_of(plan.launch).values():
        texts += [each.value or "" for each in launch.environment]
        texts += [*(launch.entrypoint or ()), *(launch.command or ())]
    copied = (
        Path(content) for each in (plan, *plan.dependencies.values()) for content, _ in each.copies
    )
    files = (
        file
        for path in dict.fromkeys(copied)
        for file in (path, *islice(path.rglob("*"), _MOST_FILES))
    )
    for file in islice(
        (each for each in files if each.is_file() and not each.is_symlink()), _MOST_FILES
    ):
        with suppress(OSError), file.open("rb") as opened:
            texts.append(opened.read(_MOST_BYTES).decode(errors="replace"))
    for text in texts:
        plain = re.sub(r"\w+://|\\(?=\.)", lambda found: " " * found[0].endswith("/"), text.lower())
        yield from (name for name in _NAME.findall(plain) if not _FILE_ENDINGS.search(name))
