"""Starts a launch as a container, on Docker or Podman."""
