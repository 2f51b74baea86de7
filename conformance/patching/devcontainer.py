"""Writes edits into a devcontainer.json, and into the compose files that it names."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from conformance.base.textfile import Drafts, read_exactly
from conformance.launch.devcontainer import base, features, read_devcontainer
from conformance.launch.devcontainer.document import Document, read_document
from conformance.launch.devcontainer.official import official_feature
from conformance.launch.devcontainer.settings import Metadata
from conformance.launch.devcontainer.variables import Variables
from conformance.model.edits import Edit, Setting, Value
from conformance.model.launch import Flag, Launch, Mount, MountKind, Variable
from conformance.patching.compose import ComposeWriter
from conformance.patching.compose.project import Project
from conformance.patching.items import FLAGS, held, is_old, without_value
from conformance.patching.spelling import Paths, new_mount
from conformance.patching.splicing import Text
from conformance.patching.tree import Keys, Kind, Node
from conformance.patching.words import Flags, spans
from conformance.patching.writer import Attempt, Refusal, with_draft

#: The keys that say the same as a flag. The first three count beside dockerComposeFile, too.
_AS_FLAGS = {
    "mounts": "--mount",
    "capAdd": "--cap-add",
    "securityOpt": "--security-opt",
    "workspaceMount": "--mount",
    "appPort": "--publish",
}
_ONLY_WITH_AN_IMAGE = ("workspaceMount", "appPort")
_SCALARS = {
    Setting.PRIVILEGED: "privileged",
    Setting.USER: "containerUser",
    Setting.EXEC_USER: "remoteUser",
}
_VARIABLES = ("containerEnv", "remoteEnv")
_FOLDER = "${localWorkspaceFolder}"


class DevcontainerWriter:
    """The writer for a launch that was read from a devcontainer.json."""

    def __init__(self, launch: Launch, environ: Mapping[str, str]) -> None:
        self._launch, self._environ, self._path = launch, environ, Path(launch.origin)
        document = read_document(self._path, launch.drafts)
        self._variables = base.variables_of(document, environ)
        self._compose = None
        if document.settings.docker_compose_file is not None:
            files, name = base.compose_project(document, self._variables)
            self._compose = ComposeWriter(
                launch, environ, Project(tuple(files), None, environ, name)
            )

    def read(self, service: str, drafts: Drafts) -> Launch:
        """Reads a service from the files alone, without the image's label."""
        if not service:
            return read_devcontainer(self._path, self._environ, drafts=drafts)
        if self._compose is None:
            raise Refusal(f"the devcontainer has no service {service}")
        return self._compose.read(service, drafts)

    def attempts(self, edit: Edit, before: Launch) -> Iterator[Attempt]:
        """Gives ways to write an edit, with what devcontainer.json does not set left to Compose."""
        if self._compose and before.service != self._launch.service:
            yield from self._compose.attempts(edit, before)
            return
        document = read_document(self._path, before.drafts)
        editor = _Editor(document, self._variables, before, is_compose=self._compose is not None)
        removes_more = editor.remove_features(edit, self._launch)
        is_written = editor.write(edit)
        drafts = with_draft(before.drafts, self._path, str(editor.text))
        attempts = iter([Attempt(drafts)])
        if self._compose:
            service = self._compose.read("", drafts)
            old = next((each for each in held(service, edit.setting) if is_old(edit, each)), None)
            if not is_written and (old, edit.new) != (None, None):
                attempts = self._compose.attempts(replace(edit, old=old), service)
        yield from (replace(each, removes_more=removes_more) for each in attempts)

    def elsewhere(self, edit: Edit) -> str:
        """Says where something comes from that the launch has, and its files do not."""
        if edit.old == "label=disable" and self._compose is None:
            return "the image's label or, on Podman, the devcontainer tools add it"
        return "the image's devcontainer.metadata label brings it; build an image without it"


class _Editor:
    def __init__(self, document: Document, variables: Variables, before: Launch, is_compose: bool):
        self.text = Text(read_exactly(document.path, drafts=document.drafts), is_json=True)
        self._document, self._variables, self._is_compose = document, variables, is_compose
        self._before = before
        self._flags = Flags(self._filled, document.project, self._paths())
        for flag in [*(f for _, f in self._keyed()), *(s.flag for s in spans(self._words()))]:
            self._flags.learn(flag, before)

    def remove_features(self, edit: Edit, given: Launch) -> bool:
        """Removes the features that exist to give the old item. Raises Refusal for any other."""
        layers = features.resolve(self._document, ()).layers
        bringing = [layer for layer in layers if self._brings(layer, edit)]
        for layer in bringing:
            name = layer.id or ""
            is_a_socket = isinstance(edit.old, Mount) and edit.old.kind is MountKind.BIND
            is_its_purpose = is_a_socket or edit.setting is Setting.PRIVILEGED
            if not (is_its_purpose and edit.new is None and official_feature(name)):
                raise Refusal(f"the feature {name} adds it, and only removing that takes it away")
            if not any(said.startswith(f"the feature {name} adds") for said in given.differences):
                raise Refusal(f"the image is built with the feature {name}; build one without it")
            if name not in self._document.settings.features:
                raise Refusal(f"the feature {name} adds it, and another feature needs that one")
            self.text.remove(("features", name))
        return bool(bringing)

    def write(self, edit: Edit) -> bool:
        """Writes what devcontainer.json can hold of an edit. True if that holds the new value."""
        written = [
            self._change_keys(each) | self._change_flags(each) for each in without_value(edit)
        ]
        if written[-1] or edit.new is None:
            return written[-1]
        if edit.setting is Setting.EXEC_USER or not self._is_compose:
            self._add(edit.setting, edit.new)
            return True
        if isinstance(new := edit.new, Mount) and new.source in self._flags.paths.volumes:
            if not (new.read_only or new.options):
                self.text.append(
                    ("mounts",), new_mount(new, self._flags.paths, as_fields=True).value
                )
                return True
            spelled = self._flags.paths.volumes[new.source]
            if edit.old is None or "$" in spelled:
                raise Refusal(
                    "its volume is named in devcontainer.json, which cannot mount it read-only"
                )
        return False

    def _brings(self, layer: Metadata, edit: Edit) -> bool:
        flags = [Flag("--privileged")] * bool(layer.privileged)
        flags += [Flag("--cap-add", name) for name in layer.cap_add]
        flags += [Flag("--security-opt", text) for text in layer.security_opt]
        own = [flag for _, flag in self._keyed() if flag.name == "--mount"]
        # The file's own mount at a target takes the place of a feature's.
        if edit.new is None or not any(self._flags.gives_old(flag, edit) for flag in own):
            flags += [
                Flag("--mount", m if isinstance(m, str) else _joined(m.type, m.source, m.target))
                for m in layer.mounts
            ]
        return any(self._flags.gives_old(flag, edit) for flag in flags)

    def _change_keys(self, edit: Edit) -> bool:
        places: list[Keys] = [(_SCALARS[edit.setting],)] if edit.setting in _SCALARS else []
        new = edit.new
        if isinstance(edit.old, Variable):
            places = [(key, edit.old.name) for key in _VARIABLES]
            new = _variable(new) if isinstance(new, Variable) and is_old(edit, new) else None
        if edit.old == "gpus=all":
            places = [("hostRequirements", "gpu")]
        places = [keys for keys in places if self.text.tree.find(keys)]
        for keys in places:
            if new is None:
                self.text.remove(keys)
            else:
                self.text.put(keys, new)
        return bool(places) and new is not None

    def _change_flags(self, edit: Edit) -> bool:
        is_written = False
        for keys, flag in reversed([*self._keyed()]):
            if self._flags.gives_old(flag, edit):
                is_written |= self._change_keyed(keys, flag, edit)
        words = self._words()
        for span in reversed([*spans(words)]):
            if self._flags.gives_old(span.flag, edit):
                left, gives_new = self._flags.changed(span.flag, edit)
                is_written |= gives_new
                if left is None:
                    self.text.remove(("runArgs", span.start), span.count)
                else:
                    last = span.start + span.count - 1
                    self.text.put(("runArgs", last), span.last_word(words, left.value))
        if isinstance(edit.old, Mount) and self._is_implicit(edit.old):
            return self._name_workspace(edit.old, edit)
        return is_written

    def _change_keyed(self, keys: Keys, flag: Flag, edit: Edit) -> bool:
        left, gives_new = self._flags.changed(flag, edit)
        new = edit.new
        # Beside dockerComposeFile, the tools keep only a mount's source and target.
        if self._is_compose and isinstance(new, Mount) and (new.read_only or new.options):
            left, gives_new = None, False
        if left is not None:
            self.text.put(keys, left.value)
        elif keys == ("workspaceMount",):
            self.text.put(keys, "")
        else:
            self.text.remove(keys)
        return gives_new

    def _is_implicit(self, mount: Mount) -> bool:
        root = base.repository(self._document.project)
        is_unnamed = not self._is_compose and self._document.settings.workspace_mount is None
        return is_unnamed and (mount.source, mount.target) == (
            str(root),
            f"/workspaces/{root.name}",
        )

    def _name_workspace(self, old: Mount, edit: Edit) -> bool:
        """The tools take workspaceMount only together with workspaceFolder."""
        project, folder = self._document.project, self._variables.workspace
        paths = replace(self._flags.paths, targets={})
        if old.source == str(project):
            paths.targets[old.target] = "/workspaces/${localWorkspaceFolderBasename}"
        flag = new_mount(edit.new, paths, as_fields=True) if isinstance(edit.new, Mount) else None
        fits = flag is not None and flag.name == "--mount"
        self.text.put(("workspaceMount",), flag.value if flag and fits else "")
        if not self._document.settings.workspace_folder:
            self.text.put(("workspaceFolder",), paths.target(Mount(MountKind.BIND, folder)))
        return fits

    def _add(self, setting: Setting, new: Value) -> None:
        find, words = self.text.tree.find, self._words()
        in_words = {span.flag.name for span in spans(words)}
        has_kin = bool(in_words.intersection(FLAGS.get(setting, ())))
        if isinstance(new, Mount):
            in_flags = not find(("mounts",)) and bool(in_words & {"--volume", "--mount"})
            as_fields = not (in_flags and "--volume" in in_words)
            flag = new_mount(new, self._flags.paths, as_fields=as_fields)
            if flag.name == "--mount" and not in_flags:
                self.text.append(("mounts",), flag.value)
                return
        elif isinstance(new, Variable) and (find(("containerEnv",)) or not has_kin):
            self.text.put(("containerEnv", new.name), _variable(new))
            return
        elif setting in _SCALARS and not has_kin:
            self.text.put((_SCALARS[setting],), new)
            return
        else:
            flag = self._flags.new(setting, new)
        for key in (key for key, name in _AS_FLAGS.items() if name == flag.name != "--mount"):
            if find((key,)):
                self.text.append((key,), flag.value)
                return
        valued = [span for span in spans(words) if span.flag.value is not None]
        kin = [span for span in valued if span.flag.name == flag.name] or valued
        if flag.value is None:
            self.text.append(("runArgs",), flag.name)
        elif kin and kin[-1].count == 2:
            name = words[kin[-1].start] if kin[-1].flag.name == flag.name else flag.name
            self.text.append(("runArgs",), name, flag.value)
        else:
            self.text.append(("runArgs",), f"{flag.name}={flag.value}")

    def _keyed(self) -> Iterator[tuple[Keys, Flag]]:
        """Each value of a key that says the same as a flag, with that flag."""
        for key, name in _AS_FLAGS.items():
            node = self.text.tree.find((key,))
            if node is None or (self._is_compose and key in _ONLY_WITH_AN_IMAGE):
                continue
            items: dict[Keys, Node] = {(key,): node}
            if node.kind is Kind.LIST:
                items = {(key, entry.name): entry.node for entry in node.entries}
            yield from ((keys, Flag(name, _as_value(each))) for keys, each in items.items())

    def _words(self) -> list[str]:
        node = None if self._is_compose else self.text.tree.find(("runArgs",))
        return [entry.node.value for entry in node.entries] if node else []

    def _filled(self, flag: Flag) -> str:
        fill = self._variables.mount if flag.name == "--mount" else self._variables.real
        return fill(flag.value or "")

    def _paths(self) -> Paths:
        project, variables = self._document.project, self._variables
        root = base.repository(project)
        home = os.path.normpath(variables.environ.get("HOME") or "/")
        sources = {home: "${localEnv:HOME}"}
        sources[str(root)] = posixpath.join(_FOLDER, os.path.relpath(root, project))
        paths = Paths(str, sources | {str(project): _FOLDER})
        written = self._document.settings.workspace_folder
        if not self._is_compose and (not written or "$" in written):
            paths.targets[variables.workspace] = "${containerWorkspaceFolder}"
        return paths


def _as_value(node: Node) -> str:
    if node.kind is Kind.MAPPING:
        fields = {str(key): each.value for key, each in node.merged().items()}
        return _joined(fields.get("type", "volume"), fields.get("source"), fields.get("target"))
    is_a_port = not node.style and node.value.isdecimal()
    return f"127.0.0.1:{node.value}:{node.value}" if is_a_port else node.value


def _joined(kind: str, source: str | None, target: str | None) -> str:
    fields = {"type": kind, "source": source, "target": target}
    return ",".join(f"{key}={value}" for key, value in fields.items() if value)


def _variable(variable: Variable) -> str:
    return f"${{localEnv:{variable.name}}}" if variable.value is None else variable.value
