"""Patches a project, and holds the result to what a real save of it reads as."""

import difflib
from dataclasses import replace

from conformance.model.edits import Edit, Setting
from conformance.model.launch import Mount, MountKind
from conformance.patching import patch
from tests.launch_files.test_quadlet import GENERATOR

ENVIRON = {"HOME": "/home/ada", **GENERATOR}


def tried(read, edits):
    """Gives the saved launch, the lines that went and came, and the reasons for refusals.

    `read` takes `drafts`, and `edits` makes them from the launch."""
    launch = read(drafts={})
    patched = patch(launch, edits(launch), ENVIRON)
    drafted = read(drafts=patched.drafts)
    changes = []
    for path, text in sorted(patched.drafts.items()):
        lines = difflib.ndiff(path.read_bytes().decode().split("\n"), text.split("\n"))
        changes += [line[0] + line[2:] for line in lines if line[0] in "+-"]
        path.write_bytes(text.encode())
    saved = read(drafts={})
    assert drafted == replace(saved, drafts=patched.drafts)
    return saved, sorted(changes, key=lambda line: line[0] == "+"), [r for _, r in patched.refused]


def mount(launch, target):
    return next(each for each in launch.mounts if each.target == target)


def removed(launch, target):
    return Edit(Setting.MOUNTS, mount(launch, target), None)


def changed(launch, target, **fields):
    return Edit(Setting.MOUNTS, mount(launch, target), replace(mount(launch, target), **fields))


def added(kind, target, source="", **fields):
    return Edit(Setting.MOUNTS, None, Mount(MountKind(kind), target, str(source), **fields))


def on_loopback(launch, service=""):
    return [Edit(Setting.PORTS, p, replace(p, host_ip="127.0.0.1"), service) for p in launch.ports]


def unset(launch, name):
    return Edit(Setting.ENVIRONMENT, next(v for v in launch.environment if v.name == name), None)
