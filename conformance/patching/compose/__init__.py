"""Writes edits into compose files."""

from conformance.patching.compose.writer import ComposeWriter

__all__ = ["ComposeWriter"]
