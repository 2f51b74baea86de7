"""Scales every time-out, for machines much slower or much faster than usual."""

import math
import os

from conformance.base.errors import BadInput

VARIABLE = "CONFORMANCE_PATIENCE"


def timeout(seconds: float) -> float:
    """Scales a time-out by CONFORMANCE_PATIENCE. Raises BadInput unless that is positive."""
    text = os.environ.get(VARIABLE) or "1"
    try:
        factor = float(text)
    except ValueError:
        factor = 0
    if not 0 < factor < math.inf:
        raise BadInput(f"{VARIABLE}={text}: expected a positive number, such as 2")
    return seconds * factor
