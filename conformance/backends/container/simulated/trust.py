"""Makes a container trust the simulated internet's certificates, even under sudo."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.backends.container.confine import offline
from conformance.backends.container.engine import EngineRefused
from conformance.backends.container.image import inspect_image
from conformance.backends.container.resources import Container, Resources
from conformance.backends.container.simulated.holder_image import archive_of
from conformance.model.launch import Launch, Mount, MountKind, Variable
from conformance.model.mounts import mount_at

#: Debian's and Alpine's, Fedora's, and SUSE's.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/var/lib/ca-certificates/ca-bundle.pem",
)
#: From here, `update-ca-certificates` puts it back.
_LOCAL = "/usr/local/share/ca-certificates/conformance.crt"
#: Node and Python's requests have lists of their own.
_VARIABLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
_LARGEST = 4 * 1024 * 1024


@dataclass(frozen=True)
class Trust:
    """What an image trusts, and what else of it the simulation must know."""

    path: str
    bundle: bytes = field(repr=False)
    variables: frozenset[str]
    user: str

    def in_launch(self, launch: Launch, certificate: bytes, file: Path) -> Launch:
        """Names the bundle to programs that would miss it. A read-only root gets it as a bind."""
        given = self.variables | {each.name for each in launch.environment}
        added = (Variable(name, self.path) for name in _VARIABLES if name not in given)
        launch = replace(launch, environment=(*launch.environment, *added))
        if not launch.read_only or mount_at(launch.mounts, self.path):
            return launch
        file.write_bytes(self.bundle + certificate)
        file.chmod(0o644)
        bound = Mount(MountKind.BIND, self.path, str(file), read_only=True)
        return replace(launch, mounts=(*launch.mounts, bound))

    def copy_into(
        self, container: Container, launch: Launch, certificate: bytes, file: Path
    ) -> None:
        """For a writable root, where a bind would keep the bundle from being made anew."""
        files = {self.path: self.bundle + certificate, _LOCAL: certificate}
        files = {path: data for path, data in files.items() if not mount_at(launch.mounts, path)}
        if files and not launch.read_only:
            file.write_bytes(archive_of(files, mode=0o644))
            with file.open("rb") as archive:
                container.engine.run(
                    "cp", "--archive=false", "-", f"{container.name}:/", stdin=archive
                )


def read_trust(resources: Resources, launch: Launch) -> Trust:
    """Copies the bundle out of a container that is never started."""
    image = inspect_image(resources.engine, launch.image)
    bare = Launch(launch.image, launch.form, launch.project, entrypoint=("sh",))
    container, file = resources.create(offline(bare)), resources.scratch.folder() / "bundle"
    variables = frozenset(each.partition("=")[0] for each in image.environment)
    for path in _BUNDLES:
        try:
            resources.engine.run("cp", f"{container.name}:{path}", str(file))
        except EngineRefused:
            continue
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as opened:
                return Trust(path, opened.read(_LARGEST) + b"\n", variables, image.user)
        break
    return Trust(_BUNDLES[0], b"", variables, image.user)
