"""Features, which can add mounts and privileges that the devcontainer.json does not show."""

import os
from collections.abc import Sequence

from conformance.launch.devcontainer.document import Document, read_jsonc
from conformance.launch.devcontainer.settings import LIFECYCLE, Feature, Metadata, typed
from conformance.launch.mounts import MOUNT_PROMISES
from conformance.model.launch import Unreproducible
from conformance.model.promises import Promise

FEATURE_PROMISES = (
    *MOUNT_PROMISES,
    Promise.PRIVATE_NAMESPACES,
    Promise.NO_HOST_EXECUTED_FILES,
    Promise.NON_ROOT,
    Promise.READ_ONLY_ROOT,
    Promise.NO_CAPABILITIES,
    Promise.NO_NEW_PRIVILEGES,
    Promise.SECCOMP,
    Promise.SCRATCH_LIMITS,
)


def resolve(
    document: Document, label: Sequence[Metadata]
) -> tuple[list[Metadata], list[Unreproducible]]:
    """Gives local features' settings, and as unreproducible each other one that the label lacks."""
    recorded = {_canonical(layer.id) for layer in label if layer.id}
    layers, unreproducible = [], []
    names = list(document.settings.features)
    for name in names:
        file = document.beside(name) / "devcontainer-feature.json"
        if name.startswith(("./", "../")) and os.path.isfile(file):
            text, value = read_jsonc(file)
            feature = typed(value, Feature, str(file), text)
            layers.append(_at_run_time(feature, name))
            names += [needed for needed in feature.depends_on if needed not in names]
        elif _canonical(name) not in recorded:
            unreproducible.append(_unresolved(name))
    return layers, unreproducible


def _canonical(reference: str) -> str:
    return reference.lower().removesuffix(":latest")


def _at_run_time(feature: Feature, name: str) -> Metadata:
    """A feature's containerEnv belongs to the image's build, and it cannot choose a user."""
    kept = ("entrypoint", "init", "privileged", "cap_add", "security_opt", "mounts")
    return Metadata(id=name, **{key: getattr(feature, key) for key in (*kept, *LIFECYCLE.values())})


def _unresolved(name: str) -> Unreproducible:
    return Unreproducible(
        f"the feature {name}",
        "a feature can add mounts and privileges, and the image does not record this one",
        "run `devcontainer build --workspace-folder . --image-name NAME`, then pass --image NAME",
        FEATURE_PROMISES,
    )
