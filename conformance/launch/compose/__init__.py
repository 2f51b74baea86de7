"""Reads compose files, through Compose's own `config`."""

from conformance.launch.compose.project import read_compose

__all__ = ["read_compose"]
