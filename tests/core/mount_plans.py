"""Short ways to plan a project's stand-ins in a test."""

import shlex

from conformance.backends.container.engine import Engine
from conformance.backends.container.mount_plan import plan_mounts
from conformance.model.policy import Policy
from tests.run_line.lines import read


def mount_plan_of(project, policy=None, flags=""):
    launch = read(f"-v {shlex.quote(str(project))}:/workspace {flags}", cwd=project)
    return plan_mounts(launch, policy or Policy(), Engine("docker"))


def shown(mount_plan, role):
    return sorted(way.inside for way in mount_plan.shown(role))
