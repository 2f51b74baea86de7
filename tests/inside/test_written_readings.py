"""Machines and launches that the tests cannot have.

Every reading here was WRITTEN by a model from public descriptions. None was captured, so these
tests show how such readings are judged, not that the machines give them.
"""

import pytest

from tests.inside.places import judge, layers

HOST_PIDS = "pid-namespace pid:[4026531836]"
ALL = "000001ffffffffff"
ID = "5e" * 32

PROCESS = """system Linux
kernel Linux\\040version\\0406.1.0
uid 1000
gid 1000
folder /work
home /home/node
home-exists
capabilities 0000000000000000
bounding-set 00000000a80425fb
no-new-privileges 0
seccomp 2
pid-namespace pid:[4026532501]
init-mounts same"""
OVERLAY = f"""{PROCESS}
mount / rw folder - overlay / overlay -
mount /proc/sys ro folder - proc /sys proc -"""
DOCKER = f"""{OVERLAY}
mount /etc/hosts rw file - ext4 /var/lib/docker/containers/{ID}/hosts /dev/vda1 -"""
NATIVE = f"""{PROCESS}
{HOST_PIDS}
seccomp 0
bounding-set {ALL}
mount / rw folder - ext4 / /dev/sda2 -"""
GVISOR = f"""{PROCESS}
kernel 4.4.0\\040#1\\040SMP\\040Sun\\040Jan\\04010\\04015:06:54\\040PST\\0402016
mount / rw folder - 9p / none -"""
WSL = "kernel 5.15.167.4-microsoft-standard-WSL2"
DESKTOP = "kernel 6.10.14-linuxkit"
DRIVE = "9p {} C:\\134 -"
MAC = "fakeowner {} /run/host_mark/Users -"
LIMA_HOME = "mount /Users/ada {} folder home virtiofs / mount0 -"


def bind(source, mode="rw", kind="folder"):
    return f"mount /x {mode} {kind} - ext4 {source} /dev/vda1 -"


def read(*lines, **how):
    return judge("\n".join([*lines, "end\n"]), **how)


MACHINES = {
    "docker-desktop": (
        [DOCKER, DESKTOP, "mount /work rw folder - " + MAC.format("/ada/app")],
        ("sandboxed", ["docker", "docker-desktop"]),
    ),
    "docker-desktop-home": (
        [DOCKER, "mount /work rw folder - " + MAC.format("/ada")],
        ("unsandboxed", ["docker", "docker-desktop"]),
    ),
    "docker-on-lima": (
        [DOCKER, "mount /work rw folder - virtiofs /app mount0 -"],
        ("sandboxed", ["docker", "lima"]),
    ),
    "rancher-desktop": (
        [DOCKER.replace("/dev/vda1", "/dev/disk/by-label/data-volume")],
        ("sandboxed", ["docker", "rancher-desktop", "lima"]),
    ),
    "lima-home-over-sshfs": (
        [DOCKER, "mount /work rw folder - fuse.sshfs / :/Users/ada -"],
        ("unsandboxed", ["docker", "lima"]),
    ),
    "bare-lima": ([NATIVE, LIMA_HOME.format("ro")], ("unknown", ["lima"])),
    "bare-lima-writable-home": ([NATIVE, LIMA_HOME.format("rw")], ("unsandboxed", ["lima"])),
    "docker-on-wsl": (
        [DOCKER, WSL, "mount /work rw folder - " + DRIVE.format("/Users/ada/app")],
        ("sandboxed", ["docker", "wsl"]),
    ),
    "docker-on-wsl-whole-drive": (
        [DOCKER, WSL, "mount /c rw folder - " + DRIVE.format("/")],
        ("unsandboxed", ["docker", "wsl"]),
    ),
    "bare-wsl-has-its-own-pids": (
        [PROCESS, WSL, "mount / rw folder - ext4 / /dev/sdc -"],
        ("unsandboxed", ["wsl"]),
    ),
    "gvisor": (
        [GVISOR, "mount /etc/hosts rw file - 9p / none -", "mount /work rw folder - 9p / none -"],
        ("sandboxed", ["gvisor"]),
    ),
    "gvisor-on-the-host-root": ([GVISOR], ("unsandboxed", ["gvisor"])),
    "other-container": ([OVERLAY], ("sandboxed", ["container"])),
    "native": ([NATIVE], ("unsandboxed", [])),
    "native-with-markers": (
        [NATIVE, "marker /.dockerenv", "marker container="],
        ("unsandboxed", []),
    ),
    "native-on-btrfs-with-own-pids": (
        [PROCESS, "mount / rw folder - btrfs /root /dev/sda3 rw,subvol=/root"],
        ("unsandboxed", []),
    ),
    "native-perhaps-under-landlock": (
        [NATIVE, "no-new-privileges 1", "seccomp 2"],
        ("unknown", []),
    ),
    "macos": (["system Darwin", "folder /Users/ada"], ("unknown", [])),
}


@pytest.mark.parametrize("shell", [("dash",), ("busybox", "sh")], ids=["dash", "busybox"])
@pytest.mark.parametrize("name", MACHINES)
def test_machine(name, shell):
    lines, expected = MACHINES[name]
    answer = read(*lines, shell=shell)
    assert (answer["verdict"], layers(answer)) == expected


@pytest.mark.parametrize(
    ("change", "verdict", "reason"),
    [
        (f"capabilities {ALL}", "unsandboxed", "privileged"),
        (f"bounding-set {ALL}", "unknown", "privileged"),
        ("disk /dev/sda", "unknown", "/dev/sda"),
        (HOST_PIDS, "unsandboxed", "PID namespace"),
        ("pid-namespace", "unknown", "readlink"),
        ("init-mounts other", "unknown", "process 1"),
        ("remote-engine DOCKER_HOST", "unknown", "DOCKER_HOST"),
        ("mount /host/proc ro folder - proc / proc -", "unknown", "process table"),
        ("socket denied unbound /run/docker.sock", "unknown", "engine"),
        (bind("/home/ada"), "unsandboxed", "home folder"),
        (bind("/var/home/ada"), "unsandboxed", "home folder"),
        (bind("/root", kind="unseen"), "unsandboxed", "home folder"),
        (bind("/home/ada", "ro"), "unknown", "home folder"),
        ("mount /x rw folder - btrfs /@home/ada /dev/sda rw,subvol=/@home", "unsandboxed", "home"),
        (bind("/home/ada/.aws", "ro"), "unknown", "credential store"),
        (bind("/etc"), "unsandboxed", "/etc is mounted writable"),
        (bind("/home/ada/.bashrc", kind="file"), "unsandboxed", ".bashrc is mounted writable"),
    ],
)
def test_one_change_spoils_a_sound_container(change, verdict, reason):
    answer = read(DOCKER, change)
    assert answer["verdict"] == verdict
    assert reason in " ".join(answer["ways_out"] + answer["doubts"])


@pytest.mark.parametrize(
    "change",
    [
        bind("/home/ada/app"),
        bind("/etc/ssl", "ro"),
        "mount /data rw folder - ext4 / /dev/sdb1 -",
        "mount /home/node rw folder home ext4 /var/lib/docker/volumes/h/_data /dev/vda1 -",
        "mount /tmp rw folder - tmpfs / tmpfs -\nsocket usable bound /tmp/tmux-1000/default",
        "owns-kernel-settings",
    ],
)
def test_a_look_alike_does_not(change):
    assert read(DOCKER, change)["verdict"] == "sandboxed"


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ("mount / rw folder - ext4 / /dev/sda2 -", "unsandboxed"),
        ("mount / ro folder - ext4 / /dev/sda2 -", "unknown"),
        ("mount / rw folder - tmpfs /newroot tmpfs -", "sandboxed"),
        ("mount / rw folder - tmpfs /newroot tmpfs -\nowns-kernel-settings", "unsandboxed"),
    ],
)
def test_bubblewrap_and_the_host_root(change, verdict):
    assert read(PROCESS, "init bwrap", change)["verdict"] == verdict


def test_readings_that_stop_short_are_never_sandboxed():
    assert judge(DOCKER + "\n")["verdict"] == "unknown"
    assert judge("")["verdict"] == "unknown"
