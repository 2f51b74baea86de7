"""The reference agent image, from the checkout's Containerfile."""

from conformance.backends.container.engine import Engine
from conformance.base.errors import Blocked
from conformance.base.shipped import shipped
from conformance.images.base import ensure_base
from conformance.images.build import ensure_built
from conformance.images.npm import inputs_of, staged

REFERENCE = "localhost/conformance-pi:latest"

_INPUTS = "fixtures/images/reference"


def ensure_reference(engine: Engine) -> str:
    """Builds the reference image if its inputs have changed, and gives its tag."""
    containerfile, inputs = shipped("Containerfile"), shipped(_INPUTS)
    if not containerfile.exists():
        raise Blocked(
            "the reference image's Containerfile is not part of the installed package",
            "run this from a clone of the repository",
        )
    files = {f"{_INPUTS}/{name}": content for name, content in inputs_of(inputs).items()}
    return ensure_built(
        engine,
        REFERENCE,
        base=ensure_base(engine),
        files={"Containerfile": containerfile.read_bytes(), **files},
        archives=lambda: {f"{_INPUTS}/node_modules.tar": staged(inputs)},
    )
