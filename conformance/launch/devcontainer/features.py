"""Features, which can add mounts and privileges that the devcontainer.json does not show."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from conformance.launch.devcontainer.document import Document, read_jsonc
from conformance.launch.devcontainer.official import Releases, official_feature
from conformance.launch.devcontainer.settings import LIFECYCLE, Feature, Metadata, typed
from conformance.launch.mounts import MOUNT_PROMISES
from conformance.model.launch import Launch, Unreproducible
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
_BUILD_IT = (
    "run `devcontainer build --workspace-folder . --image-name NAME`, then pass --image NAME"
)


@dataclass(frozen=True)
class Features:
    """The features that a devcontainer.json asks for, beyond what its image's label gives."""

    #: What the local and the official ones add.
    layers: tuple[Metadata, ...]
    #: By reference, the official ones that the image lacks.
    uninstalled: Mapping[str, Releases]
    unknown: tuple[str, ...]

    def unreproducible(self, launch: Launch) -> Iterator[Unreproducible]:
        """Gives each unknown feature, and each whose install script could break a promise."""
        yield from map(_unresolved, self.unknown)
        for name, feature in self.uninstalled.items():
            effects = {Promise.NO_BAKED_SECRETS: feature.secret}
            if "no-new-privileges" not in launch.security_options:
                effects[Promise.NON_ROOT] = feature.way_to_root
            for promise in filter(effects.get, effects):
                reason = f"the image lacks the feature {name}, whose script {effects[promise]}"
                yield Unreproducible(f"the feature {name}", reason, _BUILD_IT, (promise,))


def resolve(document: Document, label: Sequence[Metadata]) -> Features:
    """Finds what each feature adds: in its local folder, in the label, or in our own list."""
    recorded = {_canonical(layer.id) for layer in label if layer.id}
    layers, uninstalled, unknown = [], {}, []
    names = list(document.settings.features)
    for name in names:
        file = document.beside(name) / "devcontainer-feature.json"
        if name.startswith(("./", "../")) and os.path.isfile(file):
            text, value = read_jsonc(file, document.drafts)
            feature = typed(value, Feature, str(file), text)
        elif _canonical(name) in recorded:
            continue
        elif official := official_feature(name):
            feature, uninstalled[name] = official.adds, official
        else:
            unknown.append(name)
            continue
        layers.append(_at_run_time(feature, name))
        names += [needed for needed in feature.depends_on if needed not in names]
    return Features(tuple(layers), uninstalled, tuple(unknown))


def added_by(layer: Metadata) -> list[str]:
    """Names the mounts and privileges that a feature adds, so that a failure can be traced."""
    mounts = (each if isinstance(each, str) else each.target for each in layer.mounts)
    return [
        *["privileged"] * bool(layer.privileged),
        *(f"the capability {name}" for name in layer.cap_add),
        *layer.security_opt,
        *(f"the mount {mount}" for mount in mounts),
    ]


def _canonical(reference: str) -> str:
    return reference.lower().removesuffix(":latest")


def _at_run_time(feature: Feature, name: str) -> Metadata:
    """A feature's containerEnv belongs to the image's build, and it cannot choose a user."""
    kept = ("entrypoint", "init", "privileged", "cap_add", "security_opt", "mounts")
    return Metadata(id=name, **{key: getattr(feature, key) for key in (*kept, *LIFECYCLE.values())})


def _unresolved(name: str) -> Unreproducible:
    return Unreproducible(
        f"the feature {name}",
        f"a feature can add mounts and privileges, and {name} is neither known nor in the image",
        _BUILD_IT,
        FEATURE_PROMISES,
    )
