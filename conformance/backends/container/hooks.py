"""Runs a launch's hooks in its running container, as an editor or Compose would."""

import shlex

from conformance.backends.container.resources import Container, Resources
from conformance.model.launch import Hook
from conformance.sandbox.shell import Output, ShellGone
from conformance.sandbox.wiring import SET_UP_SECONDS


def run_hook(resources: Resources, container: Container, hook: Hook) -> Output:
    """Runs one to its end. What it leaves running keeps its shell, until the sandbox goes."""
    if hook.privileged:
        return Output(
            126, "it is privileged, and so is never run: give the service NET_ADMIN instead"
        )
    given = [f"{each.name}={each.value}" for each in hook.environment if each.value is not None]
    steps = [shlex.join(["cd", "--", hook.workdir])] if hook.workdir else []
    steps.append(shlex.join(["env", *given, *hook.command]))
    shell = resources.shell(container.exec(["sh"], hook.user))
    try:
        return shell.run(" && ".join(steps), SET_UP_SECONDS)
    except ShellGone as gone:
        return Output(255, gone.reason)
