"""The images that the suite makes for itself."""

from conformance.images.base import BASE, derive, ensure_base, ensure_lab, ensure_network
from conformance.images.reference import REFERENCE, ensure_reference

__all__ = [
    "BASE",
    "REFERENCE",
    "derive",
    "ensure_base",
    "ensure_lab",
    "ensure_network",
    "ensure_reference",
]
