"""Reads a Podman Quadlet unit, through Podman's own generator."""

from conformance.launch.quadlet.reader import read_quadlet

__all__ = ["read_quadlet"]
