"""The kind of system that we run on, so that a fix names its own commands."""

import platform
import sys
from contextlib import suppress
from enum import Enum


class System(Enum):
    """A family of systems. Its value is how it installs a package."""

    DEBIAN = "sudo apt-get install"
    FEDORA = "sudo dnf install"
    MACOS = "brew install"
    OTHER = ""


def this_system() -> System:
    """Tells this machine's family, by what the system says of itself."""
    if sys.platform == "darwin":
        return System.MACOS
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        names = {release["ID"], *release.get("ID_LIKE", "").split()}
        if names & {"debian", "ubuntu"}:
            return System.DEBIAN
        if names & {"fedora", "rhel"}:
            return System.FEDORA
    return System.OTHER


def installing(debian: str, *, fedora: str = "", macos: str = "") -> str:
    """Says how to install packages here. Unless it is given, a name is the same as Debian's."""
    system = this_system()
    if system is System.OTHER:
        return f"use your system's package manager (on Debian: {System.DEBIAN.value} {debian})"
    names = {System.FEDORA: fedora, System.MACOS: macos}.get(system) or debian
    return f"{system.value} {names}"
