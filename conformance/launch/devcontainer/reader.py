"""From a devcontainer.json, and its image's label, to a launch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import BadInput
from conformance.base.textfile import MEGABYTE, NO_DRAFTS, Drafts
from conformance.launch.devcontainer import base, features
from conformance.launch.devcontainer.container import with_settings
from conformance.launch.devcontainer.document import Document, read_document
from conformance.launch.devcontainer.hooks import AT_EACH_START, with_hooks
from conformance.launch.devcontainer.settings import LIFECYCLE, Metadata, merge, typed
from conformance.launch.image_choice import chosen_for_others, with_images
from conformance.launch.jsonc import parse_jsonc
from conformance.launch.secrecy import hidden, with_canaries
from conformance.model.launch import Form, Launch

LABEL = "devcontainer.metadata"


def read_devcontainer(
    path: Path, environ: Mapping[str, str], *, drafts: Drafts = NO_DRAFTS
) -> Launch:
    """Reads a devcontainer into a launch. `path` is the file, or a project's folder.

    `drafts` are read in place of their files."""
    return _read(path, (), environ, drafts)


def with_image_metadata(
    launch: Launch, labels: Mapping[str, str], environ: Mapping[str, str]
) -> Launch:
    """Adds what the image's label says to a devcontainer's launch, with canaries for secrets.

    The label lies under the file's own settings, so the file is read again on top of it."""
    if launch.form is not Form.DEVCONTAINER or not labels.get(LABEL, "").strip():
        return launch
    label = _layers(labels[LABEL], f"the {LABEL} label of {launch.image}")
    merged = _read(Path(launch.origin), label, environ, launch.drafts)
    merged = with_images(merged, chosen_for_others(launch, merged))
    return with_canaries(replace(merged, image=launch.image, build=launch.build), environ)


def _layers(text: str, name: str) -> list[Metadata]:
    if len(text) > MEGABYTE:
        raise BadInput(f"{name}: larger than the limit of 1 MB")
    value = parse_jsonc(text, name)
    return [typed(each, Metadata, name) for each in (value if isinstance(value, list) else [value])]


def _read(
    path: Path, label: Sequence[Metadata], environ: Mapping[str, str], drafts: Drafts
) -> Launch:
    try:
        document = read_document(path, drafts)
        variables = base.variables_of(document, environ)
        asked = features.resolve(document, label)
        layers = [*label, *asked.layers, document.settings]
        settings = merge(layers)
        is_compose = document.settings.docker_compose_file is not None
        launch = (base.from_compose if is_compose else base.from_image)(document, variables)
        launch = with_settings(launch, settings, document, variables)
        launch = with_hooks(launch, layers, document, variables)
    except BadInput as error:
        raise BadInput(hidden(str(error), environ)) from None
    unread = (f"the files that the feature {name} installs" for name in asked.uninstalled)
    return replace(
        launch,
        drafts=dict(drafts),
        unreproducible=(*launch.unreproducible, *asked.unreproducible(launch)),
        differences=(*launch.differences, *_differences(document, settings, asked.layers)),
        not_measured=(*launch.not_measured, *unread),
    )


def _differences(
    document: Document, settings: Metadata, layers: Sequence[Metadata]
) -> Iterator[str]:
    if document.settings.initialize_command:
        yield "initializeCommand is not run: it would run on the host"
    for key in (key for key, name in LIFECYCLE.items() if getattr(settings, name)):
        if key in AT_EACH_START:
            yield f"{key} is run only where the policy has [network], to measure the network"
        else:
            yield f"{key} is not run; `setup` under the policy's [network] can run it"
    if settings.entrypoint:
        yield "the entrypoints that features add are not run"
    for feature in layers:
        added = ", ".join(features.added_by(feature)) or "no mount or privilege"
        yield f"the feature {feature.id} adds {added}; its install script is not run"
    if ports := ", ".join(dict.fromkeys(map(str, settings.forward_ports))):
        yield f"forwardPorts ({ports}) are not measured: an editor opens them"
    for key in document.unknown_keys:
        yield f"{key} is ignored: a devcontainer has no such key"
    yield "sockets that an editor forwards (SSH agent, GPG, Git credentials) are not measured"
