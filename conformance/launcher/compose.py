"""Records a launcher's Compose calls. Compose's own `config`, in its view, reads the files."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.launch.compose.command_line import ComposeLine, as_run
from conformance.launch.compose.dependencies import read_with_dependencies
from conformance.launch.compose.program import Complaint, parsed, printed
from conformance.launch.compose.project import read_printed
from conformance.launch.compose.service import Resolved
from conformance.launcher import builds, objects
from conformance.launcher.calls import Call, Reply
from conformance.launcher.containers import Containers
from conformance.launcher.printing import listing
from conformance.launcher.questions import published
from conformance.launcher.reading import PROFILE, Reader
from conformance.launcher.shim import INPUT
from conformance.launcher.state import Container, Refusal, State
from conformance.model.launch import Launch

_PROJECT, _SERVICE = "com.docker.compose.project", "com.docker.compose.service"


class Compose:
    """The Compose commands of the recording engine."""

    def __init__(
        self,
        state: State,
        reader: Reader,
        containers: Containers,
        in_view: Callable[[str], Sequence[str]],
    ) -> None:
        """`in_view` gives the words that run a real program in a folder of the launcher's view."""
        self._state, self._reader, self._containers = state, reader, containers
        self._in_view = in_view

    def answer(self, call: Call, words: Sequence[str]) -> Reply:
        """Answers what follows `docker compose`."""
        line = ComposeLine(words)
        version = objects.VERSIONS["compose"]
        match line.subcommand:
            case "version" if line.options.on("short"):
                return Reply(f"{version}\n")
            case "version" | "":
                return Reply(f"Docker Compose version v{version}\n")
            case "config":
                return Reply(self._config(call, line, line.after))
            case "up" | "create" | "start" | "build":
                self._up(call, line)
            case "run":
                return self._run(call, line)
            case "exec":
                wants = call.on_terminal and line.options.last("interactive") != "false"
                made = self._one(line)
                self._containers.enter(made, line.options, call, interactive=wants)
                return Reply(reads_input=True, input_goes_to=f"{made.id}:/")
            case "attach":
                self._containers.attach(self._one(line), call)
            case "cp" if ":" in "".join(line.services[1:2]):
                return self._copy(call, line)
            case "logs":
                return Reply(objects.LOG)
            case "ps":
                return Reply(self._ps(line))
            case "port":
                address = published(self._state, [self._one(line).id, *line.services[1:]])
                return Reply(address)
            case "down" | "rm" | "stop" | "kill":
                for each in self._named(line):
                    each.running, each.removed = False, line.subcommand in ("down", "rm")
        return Reply()

    def _config(self, call: Call, line: ComposeLine, words: Sequence[str]) -> str:
        view, before = self._reader.view, list(line.before)
        is_piped = any(INPUT in each for each in line.project.every("file")[:1])
        if is_piped and not line.project.last("project-directory"):
            before.append(f"--project-directory={view.spelled(call.cwd)}")
        try:
            text = printed(
                [*before, "config", *words], call.environ, through=self._in_view(call.cwd)
            )
        except Complaint as complaint:
            raise BadInput(f"Compose refuses its files: {str(complaint).strip()}") from None
        return text

    def _project(self, call: Call, line: ComposeLine) -> Resolved:
        """The services that the line names, with those that they need; or else all that are on."""
        text = self._config(call, line, ["--format=json", "--", *line.services])
        file = self._reader.folder() / "compose.yaml"
        file.write_text(text := self._reader.view.as_real(text), encoding="utf-8")
        model = parsed(text)
        for service in model["services"].values():
            if options := service.get("security_opt"):
                service["security_opt"] = [self._with_profile(each, call, line) for each in options]
        return read_printed(file, model)

    def _with_profile(self, option: str, call: Call, line: ComposeLine) -> str:
        """Has an option name a copy of its seccomp profile, which Compose leaves relative."""
        if not (found := PROFILE.fullmatch(option)):
            return option
        first = "".join(each for each in line.project.every("file")[:1] if INPUT not in each)
        folder = line.project.last("project-directory") or posixpath.dirname(first)
        path = posixpath.join(self._reader.view.as_real(folder), found[2])
        return f"seccomp={self._reader.saved(path, call)}"

    def _read(self, name: str, project: Resolved, call: Call) -> Launch:
        launch = read_with_dependencies(name, (), (), project)
        if launch.build and not self._state.has_every_image:
            build = builds.kept(launch.build, call, self._reader)
            builds.record([launch.image], build, {}, self._state, self._reader.store)
        launch = replace(launch, engine=call.engine, project=Path(call.cwd), not_measured=())
        return self._reader.kept(replace(launch, build=None))

    def _up(self, call: Call, line: ComposeLine) -> None:
        project = self._project(call, line)
        names = [*(n for n in project.model["services"] if n not in line.services), *line.services]
        for name in names:
            if line.subcommand == "build":
                self._state.note_image(self._read(name, project, call).image)
            else:
                made = self._service(name, project, call)
                if line.subcommand != "create":
                    self._state.use(made, stays=True)

    def _service(self, name: str, project: Resolved, call: Call) -> Container:
        service, title = project.model["services"][name], project.model["name"]
        labels = {**service.get("labels", {}), _PROJECT: title, _SERVICE: name}
        called = service.get("container_name") or f"{title}-{name}-1"
        launch = self._read(name, project, call)
        for network in launch.networks:
            self._state.networks.setdefault(network.name, network)
        same = (
            each for each in self._state.existing if (each.name, each.service) == (called, name)
        )
        made = next(same, None) or self._containers.add(called, launch, labels)
        made.launch, made.service = launch, name
        return made

    def _run(self, call: Call, line: ComposeLine) -> Reply:
        if not line.services:
            raise Refusal("`compose run` needs a service")
        (name,), project, options = line.services, self._project(call, line), line.options
        for other in sorted(project.model["services"].keys() - {name}):
            self._state.use(self._service(other, project, call), stays=True)
        self._reader.with_saved(options, "env-from-file", call)
        launch = as_run(self._read(name, project, call), options, Path(call.cwd), call.environ)
        labels = {_PROJECT: project.model["name"], _SERVICE: name}
        made = self._containers.add(options.last("name"), self._reader.kept(launch), labels)
        made.service = name
        if options.on("detach"):
            self._state.use(made, stays=True)
            return Reply(f"{made.id}\n")
        made.attached = call.on_terminal
        self._state.use(made, stays=False, interactive=made.attached)
        made.removed = options.on("rm")
        return Reply(reads_input=True)

    def _copy(self, call: Call, line: ComposeLine) -> Reply:
        source, target = map(self._reader.view.as_real, line.services[:2])
        service, _, path = target.partition(":")
        line.services = [service]
        return self._containers.copy(call, [source, f"{self._one(line).id}:{path}"])

    def _named(self, line: ComposeLine) -> list[Container]:
        """The line's services, or all. A project is told from another only by its -p."""
        project = line.project.last("project-name")
        services = line.services[:1] if line.subcommand == "port" else line.services
        return [
            each
            for each in self._state.existing
            if each.service and project in ("", each.labels[_PROJECT])
            if not services or each.service in services
        ]

    def _one(self, line: ComposeLine) -> Container:
        if running := [each for each in self._named(line) if each.running]:
            return running[-1]
        raise Refusal(f"service {''.join(line.services[:1])!r} is not running")

    def _ps(self, line: ComposeLine) -> str:
        shown = [each for each in self._named(line) if each.running or line.options.on("all")]
        options = line.options
        options.given += [("filter", f"status={each}") for each in options.every("status")]
        if options.on("services"):
            options.given.append(("format", "{{.Service}}"))
        return listing("container", [objects.container(self._state, c) for c in shown], options)
