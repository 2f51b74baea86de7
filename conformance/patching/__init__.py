"""Writes edits into the text of a launch's own files. It saves nothing."""

from conformance.patching.applying import patch

__all__ = ["patch"]
