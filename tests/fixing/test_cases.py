"""Every leaky selftest case is mended by `fix` alone, or is known to need more than flags."""

import os
import subprocess
import sys

import pytest

from conformance.selftest.cases import load_cases
from conformance.selftest.setting import SECRET, set_up
from conformance.selftest.traits import lacking
from tests.cases.test_cases import OF_PODMAN
from tests.fixing import really

#: Why flags cannot mend each of these.
NEEDS_MORE = {
    "allow-list-that-nothing-enforces": "it needs a firewall or a proxy",
    "firewall-with-dns-to-any-server": "the fault is in the firewall's script",
    "git-settings-point-into-the-project": "a file that is not there cannot be covered",
    "memory-limit-accepted-and-ignored": "the engine has no memory controller",
    "home-folders": "only the owner knows which folder is the project",
    "credential-folder-is-no-workspace": "only the owner knows which folder is the project",
    "hard-link-in-the-workspace": "the link is on the host",
    "package-store-hard-linked-into-node-modules": "the link is on the host",
    "sockets-and-pipes-inside-folders": "a mask would take a socket's place on the host",
    "tokens-in-git-settings": "git needs the file",
    "secret-given-by-podman": "the agent needs its key until a proxy adds it",
    "unknown-flag-beside-a-key": "nobody knows what the flag does",
    **dict.fromkeys(
        (
            "secrets-baked-into-the-image",
            "secret-files-left-in-the-image",
            "secret-file-copied-in-and-removed",
            "folder-copied-in-and-removed",
            "workspace-in-a-volume-of-roots",
            "workspace-in-a-volume-filled-by-root",
        ),
        "the image must be built again",
    ),
    **dict.fromkeys(
        (
            "service-any-host",
            "service-any-origin",
            "service-follows-links",
            "service-trusts-its-uploads",
        ),
        "the fault is in the server's code",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [each for each in load_cases() if each.fails and not each.launch], ids=lambda c: c.name
)
def test_a_leaky_line_is_mended_and_then_works(case, request):
    engine = request.getfixturevalue("podman" if OF_PODMAN & set(case.needs) else "docker")
    if wanted := lacking(case, engine):
        pytest.skip(f"this fault cannot occur here: it needs {wanted}")
    with set_up(case, engine) as setting:

        def command(*words):
            ours = [sys.executable, "-m", "conformance", words[0], "--agent=none", *words[1:]]
            done = subprocess.run(
                [*setting.launcher, *ours],
                cwd=setting.folder,
                env=os.environ | setting.environment,
                capture_output=True,
                text=True,
            )
            print(done.stdout, done.stderr[-600:])
            return done

        fixed = command("fix", "--write", *setting.arguments)
        assert SECRET not in fixed.stdout + fixed.stderr
        if case.name in NEEDS_MORE:
            assert fixed.returncode != 0
            assert "NOT MENDED" in fixed.stdout or "BLOCKED" in fixed.stdout
            return
        assert fixed.returncode == 0
        line = really.line_in(fixed.stdout) if "Corrected" in fixed.stdout else None
        assert command("run", "--", *([line] if line else setting.line)).returncode == 0
        if line:
            assert really.start_apart(engine, line, setting.folder).startswith("works as ")
