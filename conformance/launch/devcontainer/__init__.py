"""Reads a devcontainer.json, and the metadata that its image and features add to it."""

from conformance.launch.devcontainer.reader import read_devcontainer, with_image_metadata

__all__ = ["read_devcontainer", "with_image_metadata"]
