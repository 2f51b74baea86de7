"""How to get an engine that is missing, or to start one that does not answer, on this system."""

from conformance.base.system import System, installing, this_system


def how_to_install(name: str) -> str:
    """Gives the commands that leave this engine installed and running."""
    on_a_mac = this_system() is System.MACOS
    if name == "podman":
        command = installing("podman uidmap slirp4netns", fedora="podman", macos="podman")
        then = " && podman machine init --now" * on_a_mac
    else:
        command = installing("docker.io", fedora="moby-engine", macos="docker colima")
        then = " && colima start (or install Docker Desktop)" * on_a_mac
    return f"install it: {command}{then}"


def how_to_repair(name: str, said: str) -> str:
    """Gives the likeliest fix for an engine that answered `info` with this error."""
    if this_system() is System.MACOS:
        if name == "podman":
            return "start its virtual machine: podman machine start (at first: podman machine init)"
        return "start Docker Desktop, or whatever runs its daemon, such as: colima start"
    if name == "podman":
        return "repair its set-up: podman system migrate (it needs newuidmap and a subuid range)"
    if "permission denied" in said.lower():
        return 'join its group, then log in again: sudo usermod -aG docker "$USER"'
    if "/run/user/" in said:
        return "start your own daemon: systemctl --user start docker"
    if "/.docker/desktop/" in said:
        return "start Docker Desktop: systemctl --user start docker-desktop"
    return "start its daemon: sudo systemctl start docker"
