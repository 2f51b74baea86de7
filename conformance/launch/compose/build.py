"""A service's `build`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conformance.launch.compose.variables import Variables
from conformance.model.launch import Build, Flag

_READ = ("context", "dockerfile", "dockerfile_inline", "args", "target", "labels", "no_cache")
_FLAGS = {"network": "--network", "shm_size": "--shm-size"}
#: The image holds the same with or without these.
_SPENT = ("cache_from", "cache_to", "provenance", "pull", "sbom", "tags")


def read_build(build: Mapping[str, Any], variables: Variables) -> Build:
    """Reads a service's resolved `build`, and lists the parts of it that are not supported."""
    is_local = build["context"].startswith("/")
    # A remote context's address can hold a password, so it is not kept.
    context = Path(build["context"] if is_local else "")
    known = (*_READ, *_FLAGS, *_SPENT)
    unsupported = [f"build.{key}" for key in build if key not in known and not key.startswith("x-")]
    if not is_local:
        unsupported.append("a remote context")
    flags = [Flag(flag, str(build[key])) for key, flag in _FLAGS.items() if key in build]
    flags += [Flag("--label", f"{name}={text}") for name, text in build.get("labels", {}).items()]
    flags += [Flag("--no-cache")] if build.get("no_cache") else []
    return Build(
        context,
        _file(context, build.get("dockerfile", "Dockerfile")),
        variables.of_build(build.get("args", {})),
        build.get("target"),
        inline=build.get("dockerfile_inline"),
        flags=tuple(flags),
        unsupported=tuple(unsupported),
    )


def _file(context: Path, name: str) -> Path:
    """Compose fills in `Dockerfile` where none is named, and Podman then takes a Containerfile."""
    other = context / "Containerfile"
    is_implied = name == "Dockerfile" and not (context / name).exists() and other.exists()
    return other if is_implied else context / name
