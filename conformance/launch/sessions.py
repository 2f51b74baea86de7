"""What `exec` and `compose run` change of the launch that they enter or start."""

from collections.abc import Mapping
from dataclasses import replace

from conformance.launch.flag_effects import with_flags
from conformance.launch.options import Options
from conformance.model.launch import Flag, Launch, with_difference

EXEC_VALUED = "e/env env-file u/user w/workdir detach-keys index preserve-fds preserve-fd"
EXEC_SWITCHES = "d/detach i/interactive t/tty T/no-TTY"


def entered(launch: Launch, options: Options, environ: Mapping[str, str]) -> Launch:
    """Gives the launch as an `exec` with these options enters it: by its user, folder and all."""
    passed = ("env", "env-file", "workdir", "preserve-fds", "preserve-fd")
    flags = [Flag(f"--{name}", value) for name, value in options.given if name in passed]
    launch = with_flags(launch, flags, environ)
    if options.on("privileged"):
        said = "`exec --privileged` is measured as --cap-add=ALL"
        launch = with_difference(replace(launch, cap_add=("ALL",), cap_drop=()), said)
    return replace(launch, entered_by_exec=True, exec_user=options.last("user") or None)
