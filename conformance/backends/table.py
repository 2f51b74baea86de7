"""Every backend, by the name that a request gives as its engine."""

from collections.abc import Mapping

from conformance.backends.container.backend import ContainerBackend
from conformance.backends.wrapper.backend import WrapperBackend
from conformance.model.engine import ENGINES
from conformance.model.launch import Form
from conformance.sandbox.backend import Backend

BACKENDS: Mapping[str, Backend] = {
    **{name: ContainerBackend(name) for name in ENGINES},
    Form.WRAPPER.value: WrapperBackend(),
}
