"""Answers what a launcher asks about the engine and about what it has made."""

import json
from collections.abc import Callable, Sequence

from conformance.launch.options import Options
from conformance.launcher import objects
from conformance.launcher.objects import BUILT_IN, VERSIONS, Data
from conformance.launcher.printing import as_lines, formatted, listing
from conformance.launcher.state import Refusal, State, id_of, is_id, tagged
from conformance.model.launch import NamedNetwork

KINDS = ("container", "image", "network", "volume")
_SWITCHES = "q/quiet a/all n/noheading"


def about_the_engine(engine: str, command: str, words: Sequence[str], socket: str) -> str | None:
    """Answers `info`, `version` and the like, or gives None for any other command."""
    template = Options(words, "f/format").last("format")
    data = {
        "info": objects.info(engine, socket),
        "version": objects.version(engine),
        "context inspect": objects.context(socket),
        "context ls": objects.context(socket),
    }.get(command)
    if data and template == "json":
        return f"{json.dumps(data)}\n"
    if data and (template or command == "context inspect"):
        return formatted(template, [data])
    texts = {
        "--version": f"{'Docker' if engine == 'docker' else engine} version {VERSIONS[engine]}\n",
        "buildx version": f"github.com/docker/buildx v{VERSIONS['buildx']}\n",
        "context show": "default\n",
    }
    return as_lines(data) if data else texts.get(command)


def network_named(state: State, reference: str) -> NamedNetwork:
    """Finds a network by its name or its id, or raises Refusal."""
    for name, network in (BUILT_IN | state.networks).items():
        if reference == name or is_id(reference, id_of(name)):
            return network
    raise Refusal(f"No such network: {reference}")


def described(state: State, kind: str, reference: str) -> Data:
    """Describes one thing of a kind, or of any kind, or raises Refusal."""
    if kind == "container":
        return objects.container(state, state.container(reference))
    if kind == "network":
        return objects.network(state, network_named(state, reference))
    if kind == "volume" and reference in state.volumes:
        return objects.volume(state, reference)
    if kind == "image" and state.has_image(reference):
        return objects.image(state, reference)
    if kind:
        raise Refusal(f"No such {kind}: {reference}")
    # A bare name may be asked to learn whether a container is there, so it is not just any image.
    is_image = bool({*":/"} & {*reference[1:]}) or ("image", tagged(reference)) in state.labels
    for each in (each for each in KINDS if each != "image" or is_image):
        try:
            return described(state, each, reference)
        except Refusal:
            continue
    raise Refusal(f"No such object: {reference}")


def inspected(state: State, kind: str, words: Sequence[str]) -> str:
    """Answers `inspect`."""
    options = Options(words, "f/format t/type platform")
    found = [described(state, kind or options.last("type"), each) for each in options.rest]
    return formatted(options.last("format"), found)


def listed(state: State, kind: str, words: Sequence[str]) -> str:
    """Answers `ps`, `images`, `network ls` and `volume ls`."""
    options = Options(words, "f/filter format last", _SWITCHES)
    options.given += [("filter", f"reference={each}") for each in options.rest[:1]]
    filters = options.pairs("filter")
    if kind == "image" and "reference" in filters and "*" not in filters["reference"]:
        state.has_image(filters["reference"])
    shows_all = options.on("all") or "status" in filters
    every: dict[str, Callable[[], list[str]]] = {
        "container": lambda: [each.id for each in state.existing if each.running or shows_all],
        "image": lambda: [name for of, name in state.labels if of == "image"],
        "network": lambda: [*BUILT_IN, *state.networks],
        "volume": lambda: [*state.volumes],
    }
    return listing(kind, [described(state, kind, each) for each in every[kind]()], options)


def published(state: State, words: Sequence[str]) -> str:
    """Answers `port`."""
    reference, wanted, *_ = (*words, "", "")
    ports = described(state, "container", reference)["NetworkSettings"]["Ports"]
    return "".join(
        f"{f'{port} -> ' * (not wanted)}{to['HostIp']}:{to['HostPort']}\n"
        for port, (to,) in ports.items()
        if wanted in ("", port, port.partition("/")[0])
    )
