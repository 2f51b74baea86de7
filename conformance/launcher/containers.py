"""Records what a launcher does with containers: `run`, `create`, `start`, `exec` and the rest."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from conformance.launch.creations import Volume
from conformance.launch.flag_effects import with_flags
from conformance.launch.options import Options
from conformance.launch.sessions import EXEC_SWITCHES, EXEC_VALUED
from conformance.launcher.calls import Call, Reply
from conformance.launcher.reading import Reader
from conformance.launcher.shim import INPUT
from conformance.launcher.state import Container, Session, State
from conformance.model.launch import Flag, Launch, MountKind

_VALUED = "t/time timeout s/signal detach-keys"
_LIMITS = "m/memory memory-swap pids-limit"


class Containers:
    """The container commands of the recording engine."""

    def __init__(self, state: State, reader: Reader) -> None:
        self._state, self._reader = state, reader

    def create(self, call: Call, line: Sequence[str], *, starts: bool) -> Reply:
        """Answers `run` and `create`. `line` is the whole call."""
        launch = self._reader.launch(call, line)
        values = [(flag.name, flag.value or "") for flag in launch.left_out]
        labels = dict(value.partition("=")[::2] for name, value in values if name == "--label")
        made = self.add(dict(values).get("--name", ""), launch, labels)
        files = {value: made.id for name, value in values if name == "--cidfile"}
        if not starts or _has(launch, "--detach"):
            if starts:
                self._state.use(made, stays=True)
            return Reply(f"{made.id}\n", files=files)
        return replace(self.run(made, call), files=files)

    def add(self, name: str, launch: Launch, labels: dict[str, str]) -> Container:
        """Notes a new container, with the image and the volumes that it brings into being."""
        state = self._state
        state.note_image(state.image(launch.image))
        for mount in launch.mounts:
            if mount.kind is MountKind.VOLUME and mount.source:
                state.volumes.setdefault(mount.source, Volume())
        return state.add(name, launch, labels)

    def run(self, made: Container, call: Call) -> Reply:
        """Runs a container in the foreground, where it ends at once and prints nothing."""
        launch, takes_input = made.launch, _has(made.launch, "--interactive")
        made.attached = takes_input and (call.on_terminal or _has(launch, "--tty"))
        stays = not made.attached and _may_be_a_sidecar(made, call)
        self._state.use(made, stays=stays, interactive=made.attached)
        made.removed = _has(launch, "--rm") and not stays
        return Reply(reads_input=takes_input)

    def exec(self, call: Call, words: Sequence[str]) -> Reply:
        """Answers `exec`."""
        options = Options(words, EXEC_VALUED, EXEC_SWITCHES, mixed=False)
        made = self._state.container("".join(options.rest[:1]))
        wants = options.on("interactive") and (call.on_terminal or options.on("tty"))
        self.enter(made, options, call, interactive=wants)
        return Reply(reads_input=options.on("interactive"), input_goes_to=f"{made.id}:/")

    def enter(self, made: Container, options: Options, call: Call, *, interactive: bool) -> None:
        """Notes an `exec`, whose command follows the container's name among its words."""
        interactive = interactive and not options.on("detach")
        if interactive:
            self._reader.kept(made.launch)
        launch = self._reader.entered(made.launch, options, call)
        made.sessions.append(Session(tuple(options.rest[1:]), options, launch, interactive))
        self._state.use(made, stays=True, interactive=interactive)

    def attach(self, made: Container, call: Call, *, takes_input: bool = True) -> None:
        """Notes that the launcher stays with a container's own command, until that ends."""
        self._reader.kept(made.launch)
        has_terminal = call.on_terminal or _has(made.launch, "--tty")
        made.attached = takes_input and has_terminal and not call.in_background
        for session in made.sessions if made.attached else ():
            session.interactive = False
        stays = not made.attached and _may_be_a_sidecar(made, call)
        self._state.use(made, stays=stays, interactive=made.attached)

    def change(self, call: Call, command: str, words: Sequence[str]) -> Reply:
        """Answers `start`, `attach`, `wait`, `stop`, `rm` and the like."""
        options = Options(words, _VALUED, "f/force a/attach i/interactive")
        known = {each.name for each in self._state.existing}
        is_forced = command == "rm" and options.on("force")
        for reference in options.rest:
            if is_forced and reference not in known and len(reference) not in (12, 64):
                continue
            made = self._state.container(reference)
            in_front = options.on("attach") or options.on("interactive")
            if command == "attach" or (command == "start" and in_front):
                self.attach(
                    made, call, takes_input=command == "attach" or options.on("interactive")
                )
                return Reply()
            if command in ("start", "restart"):
                self._reader.kept(made.launch)
                self._state.use(made, stays=True)
            elif command != "wait" or not _may_be_a_sidecar(made, call):
                made.running = False
                made.removed = command == "rm" or (_has(made.launch, "--rm") and command != "wait")
        printed = ["0"] * len(options.rest) if command == "wait" else options.rest
        return Reply("".join(f"{each}\n" for each in printed))

    def update(self, words: Sequence[str]) -> Reply:
        """Answers `update`, of which only the limits matter."""
        options = Options(words, f"{_LIMITS} restart cpus c/cpu-shares")
        limits = [each.rpartition("/")[2] for each in _LIMITS.split()]
        flags = [Flag(f"--{name}", value) for name, value in options.given if name in limits]
        for made in map(self._state.container, options.rest[-1:]):
            made.launch = with_flags(made.launch, flags, {})
        return Reply()

    def copy(self, call: Call, words: Sequence[str]) -> Reply:
        """Answers `cp`. What goes into a container is kept, and nothing comes out of one."""
        source, target, *_ = (*Options(words).rest, "", "")
        name, into, inside = target.partition(":")
        if not into or name.startswith(("/", ".")):
            return Reply()
        made = self._state.container(name)
        if source == "-":
            return Reply(reads_input=True, input_goes_to=target)
        path = posixpath.normpath(posixpath.join(call.cwd, source))
        if call.context:
            path = f"/tmp/{INPUT}{len(made.copied)}"
            self._reader.adopt(call.context, path)
        made.copied.append((self._reader.keep(path), posixpath.normpath(f"/{inside.lstrip('/')}")))
        return Reply()


def _may_be_a_sidecar(made: Container, call: Call) -> bool:
    """A launcher that seems to wait for a container may do so in the background, and go on."""
    has_a_network = any(each.external for each in made.launch.networks) or bool(made.joined)
    is_a_probe = _has(made.launch, "--rm") and not any(
        f.name == "--name" for f in made.launch.left_out
    )
    return call.in_background or (has_a_network and not is_a_probe)


def _has(launch: Launch, switch: str) -> bool:
    return Flag(switch) in launch.left_out
