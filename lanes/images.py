"""Gives a lane's engine every image that the gate and `selftest` need, while there is a network."""

import os

from conformance.backends.container.engine import find_engine
from conformance.images import ensure_base, ensure_lab, ensure_network, ensure_reference

engine = find_engine(os.environ["CONTAINER_ENGINE"])
for ensure in (ensure_base, ensure_lab, ensure_network, ensure_reference):
    ensure(engine)
