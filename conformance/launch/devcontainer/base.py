"""The launch that a devcontainer starts from: a compose service, or an image with a workspace."""

import hashlib
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.launch.devcontainer.document import Document
from conformance.launch.devcontainer.variables import Variables, spelled
from conformance.launch.flag_effects import with_flags
from conformance.launch.mounts import mount_flag, normalized
from conformance.model.launch import Build, Flag, Form, Launch, Variable, with_difference


def variables_of(document: Document, environ: Mapping[str, str]) -> Variables:
    """Gives the values of a document's variables, with the folder that the editor opens."""
    variables = Variables(document.path, document.project, environ)
    return replace(variables, workspace=_workspace_folder(document, variables))


def _workspace_folder(document: Document, variables: Variables) -> str:
    """Gives the folder inside the container at which the editor opens the project."""
    if written := document.settings.workspace_folder:
        with document.reading("workspaceFolder"):
            if not (folder := variables.real(written)).startswith("/"):
                raise BadInput(f"expected an absolute path, not {folder!r}")
        return normalized(folder)
    if document.settings.docker_compose_file is not None:
        return "/"
    root = repository(document.project)
    return normalized(posixpath.join("/workspaces", root.name, document.project.relative_to(root)))


def compose_project(document: Document, variables: Variables) -> tuple[list[Path], str | None]:
    """Gives the files of `dockerComposeFile`, and the project's name if the tools choose one."""
    settings = document.settings
    written = settings.docker_compose_file or []
    with document.reading("dockerComposeFile"):
        names = [written] if isinstance(written, str) else written
        files = [document.beside(variables.real(name)) for name in names]
        if not files or not settings.service:
            raise BadInput("it needs a file, and a `service` that names the one to enter")
    is_beside = files[0].parent == document.project / ".devcontainer"
    return files, f"{document.project.name}_devcontainer" if is_beside else None


def from_compose(document: Document, variables: Variables) -> Launch:
    """Makes the launch of a devcontainer that names a service in `dockerComposeFile`."""
    from conformance.launch.compose import read_compose

    settings = document.settings
    files, name = compose_project(document, variables)
    launch = read_compose(
        files,
        settings.service,
        variables.environ,
        beside=settings.run_services,
        whole_project=settings.run_services is None,
        default_name=name,
        drafts=document.drafts,
    )
    unused = {
        "runArgs": settings.run_args,
        "appPort": settings.app_port,
        "workspaceMount": settings.workspace_mount,
    }
    for key in filter(unused.get, unused):
        launch = with_difference(launch, f"{key} has no effect beside dockerComposeFile")
    return replace(
        launch,
        form=Form.DEVCONTAINER,
        project=document.project,
        origin=str(document.path),
        workspace=None if variables.workspace == "/" else variables.workspace,
    )


def from_image(document: Document, variables: Variables) -> Launch:
    """Makes the launch of a devcontainer with an image or a build: its workspace and its ports."""
    settings = document.settings
    with document.reading("build"):
        build = _build(document, variables)
    with document.reading("image"):
        image = _built_name(document.project) if build else variables.safe(settings.image or "")
        if not image:
            raise BadInput("expected one of `image`, `build.dockerfile` and `dockerComposeFile`")
    launch = Launch(image, Form.DEVCONTAINER, document.project, str(document.path), build=build)
    with document.reading("workspaceMount"):
        launch = _with_workspace(launch, document, variables)
    with document.reading("appPort"):
        ports = settings.app_port if isinstance(settings.app_port, list) else [settings.app_port]
        spellings = [
            f"127.0.0.1:{p}:{p}" if isinstance(p, int) else variables.safe(p) for p in ports
        ]
        return with_flags(launch, [Flag("--publish", port) for port in spellings], {})


def _with_workspace(launch: Launch, document: Document, variables: Variables) -> Launch:
    written, root = document.settings.workspace_mount, repository(document.project)
    if written is None:
        fields = {"type": "bind", "source": root, "target": f"/workspaces/{root.name}"}
        launch = with_flags(launch, [mount_flag(fields.items())], {})
    elif written:
        launch = with_flags(launch, [Flag("--mount", variables.mount(written))], {})
    if written and launch.mounts and not document.settings.workspace_folder:
        return replace(launch, workspace=launch.mounts[0].target)
    return replace(launch, workspace=variables.workspace)


def repository(project: Path) -> Path:
    """Gives what editors mount: the whole Git repository that holds the folder which they open."""
    folders = (project, *project.parents)
    return next((folder for folder in folders if os.path.exists(folder / ".git")), project)


def _build(document: Document, variables: Variables) -> Build | None:
    settings, build = document.settings, document.settings.build
    if not (file := build.dockerfile or settings.docker_file):
        return None
    path = document.beside(variables.real(file))
    context = build.context or settings.context
    return Build(
        document.beside(variables.real(context)) if context else path.parent,
        path,
        tuple(Variable(name, variables.real(spelled(text))) for name, text in build.args.items()),
        build.target and variables.safe(build.target),
        unsupported=("build.options",) if build.options else (),
    )


def _built_name(project: Path) -> str:
    """The devcontainer CLI's name for it, so that an image which it built is found."""
    name = f"vsc-{project.name}-{hashlib.sha256(os.fsencode(project)).hexdigest()}"
    return re.sub(r"([._-])[._-]+", r"\1", re.sub(r"[^a-z0-9._-]", "", name.lower()))
