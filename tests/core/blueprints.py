"""Short ways to plan a project's stand-ins in a test."""

import shlex

from conformance.backends.container.engine import Engine
from conformance.backends.container.mount_plan import draw
from conformance.model.policy import Policy
from tests.run_line.lines import read


def blueprint_of(project, policy=None, flags=""):
    launch = read(f"-v {shlex.quote(str(project))}:/workspace {flags}", cwd=project)
    return draw(launch, policy or Policy(), Engine("docker"))


def shown(blueprint, role):
    return sorted(way.inside for way in blueprint.shown(role))
