"""The recording engine. It answers as Docker or Podman would, and starts and passes on nothing."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from conformance.base.errors import BadInput, Blocked
from conformance.launch.creations import CREATE_VALUED, read_network, read_volume
from conformance.launch.networks import joining
from conformance.launch.options import Options
from conformance.launcher import builds, questions
from conformance.launcher.calls import Call, Reply
from conformance.launcher.compose import Compose
from conformance.launcher.confinement import RECORDED
from conformance.launcher.containers import Containers
from conformance.launcher.developer import ENGINE_SOCKET, PODMAN_SOCKET
from conformance.launcher.objects import LOG
from conformance.launcher.reading import Reader
from conformance.launcher.state import Refusal, State, id_of, tagged
from conformance.model.launch import NamedNetwork

MOST_CALLS = 5000
#: These only say which socket to use, and each of ours leads here.
_ADDRESSES = "H/host c/context url connection config"
_GLOBALS = f"""{_ADDRESSES} l/log-level root runroot runtime runtime-flag storage-driver storage-opt
    cgroup-manager events-backend tmpdir hooks-dir module"""
_GROUPS = (*questions.KINDS, "system", "context", "buildx", "builder")
_CONNECT_VALUED = "alias ip ip6 link link-local-ip driver-opt gw-priority mac-address"
_SAME = {
    **dict.fromkeys(("ps", "container list", "container ps"), "container ls"),
    **dict.fromkeys(("buildx build", "builder build", "image build", "buildx b"), "build"),
    **{f"{kind} list": f"{kind} ls" for kind in ("image", "network", "volume", "context")},
    **{f"{kind} remove": f"{kind} rm" for kind in questions.KINDS},
    **{f"image {each}": each for each in ("pull", "tag")},
    "images": "image ls",
    "system info": "info",
}


class RecordingEngine:
    """Takes a launcher's calls one at a time, and keeps in `state` what they ask for."""

    def __init__(
        self, state: State, reader: Reader, in_view: Callable[[str], Sequence[str]]
    ) -> None:
        self._state, self._reader = state, reader
        self._containers = Containers(state, reader)
        self._compose = Compose(state, reader, self._containers, in_view)
        self._turn = threading.Lock()
        self.calls, self.last_call = 0, 0.0
        #: What keeps us, and not the launcher, from reading its calls.
        self.obstacle: Blocked | None = None

    def from_shim(self, program: str, call: Call) -> Reply:
        """Answers a program that one of our shims stands in for. Only an engine is not refused."""
        rest, environ = list(call.words), call.environ
        if program == "sudo":
            rest = Options(rest, "u/user g/group", mixed=False).rest
            assigned = [each for each in rest if "=" in each and not each.startswith("-")]
            while rest and (rest[0] == "env" or rest[0] in assigned):
                name, is_set, value = rest.pop(0).partition("=")
                environ = {**environ, name: value} if is_set else environ
            if rest and rest[0].rpartition("/")[2] in RECORDED:
                program = rest.pop(0).rpartition("/")[2]
        if program not in RECORDED:
            self._state.refused.append(program)
            return Reply(err=f"{program}: refused while the launch is captured\n", status=1)
        rest = ["compose"] * program.endswith("-compose") + rest
        cwd, engine = self._reader.view.as_real(call.cwd) or "/", RECORDED[program]
        return self.answer(
            replace(call, engine=engine, words=tuple(rest), cwd=cwd, environ=environ)
        )

    def answer(self, call: Call) -> Reply:
        """Records one call, and gives the reply to it."""
        with self._turn:
            self.calls += 1
            sessions = self._state.last_session
            try:
                if self.calls > MOST_CALLS:
                    raise BadInput(f"it made more than the limit of {MOST_CALLS:,} calls")
                return self._answer(call)
            except Refusal as refusal:
                return Reply(err=f"Error: {refusal}\n", status=1)
            except BadInput as error:
                self._state.unread.append(self._reader.view.as_real(str(error)))
                return Reply(err=f"{call.engine}: {error}\n", status=125)
            except Exception as error:
                fault = Blocked(f"a call could not be recorded: {error!r}", "please report this")
                self.obstacle = self.obstacle or (error if isinstance(error, Blocked) else fault)
                return Reply(err=f"{call.engine}: {error}\n", status=125)
            finally:
                self.last_call = time.monotonic()
                if self._state.last_session != sessions:
                    self._state.unread.clear()

    def _answer(self, call: Call) -> Reply:
        options = Options(call.words, _GLOBALS, "v/version", mixed=False)
        command, *words = options.rest or ["--version" * options.on("version")]
        if command == "compose":
            self._state.asked += [f"compose {each}" for each in ("ps", "logs") if each in words]
            return self._compose.answer(call, words)
        as_real = self._reader.view.as_real
        call = replace(call, environ={k: as_real(v) for k, v in call.environ.items()})
        words = list(map(as_real, words))
        if command in _GROUPS and words:
            command = f"{command} {words.pop(0)}"
        command = _SAME.get(command, command)
        if words == ["--help"]:
            self._state.asked.append(f"{command} --help")
            return Reply()
        if (printed := self._question(call.engine, command, words)) is not None:
            return Reply(printed)
        command = command.removeprefix("container ")
        if command in ("run", "create"):
            line = [*_settings(call, options), command, *words]
            return self._containers.create(call, line, starts=command == "run")
        return self._order(call, command, words)

    def _question(self, engine: str, command: str, words: list[str]) -> str | None:
        state, (kind, _, verb) = self._state, command.rpartition(" ")
        socket = self._reader.view.spelled(PODMAN_SOCKET if engine == "podman" else ENGINE_SOCKET)
        about = questions.about_the_engine(engine, command, words, socket)
        is_ours = kind in ("", *questions.KINDS) and verb in ("inspect", "exists", "ls", "port")
        if about is None and not (is_ours and command != "ls"):
            state.asked += [command] * (verb == "logs")
            return None
        state.asked.append({"container ls": "ps", "image ls": "images"}.get(command, command))
        if about is not None:
            return about
        if verb == "ls":
            return questions.listed(state, kind, words)
        if verb == "port":
            return questions.published(state, words)
        return questions.inspected(state, kind, words) * (verb == "inspect")

    def _order(self, call: Call, command: str, words: list[str]) -> Reply:
        state = self._state
        match command:
            case "exec":
                return self._containers.exec(call, words)
            case "start" | "restart" | "attach" | "wait" | "stop" | "kill" | "rm":
                return self._containers.change(call, command, words)
            case "rename" if len(words) == 2:
                state.container(words[0]).name = words[1]
            case "update":
                return self._containers.update(words)
            case "cp":
                return self._containers.copy(call, words)
            case "build":
                return self._build(call, Options(words, builds.VALUED, "q/quiet"))
            case "pull":
                state.note_image("".join(Options(words, "platform policy").rest[:1]))
            case "tag" if len(words) == 2:
                state.images[tagged(words[1])] = state.image(words[0])
            case "network create" | "volume create":
                return self._create(command.split()[0], Options(words, CREATE_VALUED))
            case "network connect":
                options = Options(words, _CONNECT_VALUED)
                network, name, *_ = (*options.rest, "", "")
                aliases = filter(None, ",".join(options.every("alias")).split(","))
                joined = joining(NamedNetwork(network), options.every("ip"), aliases)
                state.container(name).joined.append(joined)
            case "logs":
                return Reply(LOG)
            case "login" | "load" | "import" | "secret":
                return Reply(reads_input=True)
            case _ if {"run", "play", "kube"} & {*words[:1]}:
                raise BadInput(
                    f"`{call.engine} {command} {words[0]}` is a command that is not read"
                )
        return Reply()

    def _create(self, kind: str, options: Options) -> Reply:
        state = self._state
        name = "".join(options.rest[:1]) or options.last("name") or id_of(f"{self.calls}")
        state.labels[kind, name] = options.pairs("label")
        if kind == "volume":
            state.volumes[name] = read_volume(options)
            return Reply(f"{name}\n")
        state.networks[name] = read_network(name, options)
        return Reply(f"{id_of(name)}\n")

    def _build(self, call: Call, options: Options) -> Reply:
        state = self._state
        tags = options.every("tag") or [f"localhost/conformance-untagged-{len(state.builds)}"]
        build = builds.read_build(options, call, self._reader)
        # Only --build takes images away, and only it needs the copies.
        build = build if state.has_every_image else builds.kept(build, call, self._reader)
        builds.record(tags, build, options.pairs("label"), state, self._reader.store)
        made = f"sha256:{id_of(tagged(state.image(tags[0])))}"
        files = dict.fromkeys(options.every("iidfile"), made)
        return Reply(f"{made}\n" * options.on("quiet"), files=files)


def _settings(call: Call, options: Options) -> list[str]:
    """The start of a call's line: the engine, with whatever the launcher changes of it."""
    addresses = [each.rpartition("/")[2] for each in _ADDRESSES.split()]
    variables = [f"{k}={v}" for k, v in call.environ.items() if k.startswith("CONTAINERS_")]
    flags = [f"--{name}={value}" for name, value in options.given if name not in addresses]
    return [*variables, call.engine, *(each.replace("--D=", "--debug=") for each in flags)]
