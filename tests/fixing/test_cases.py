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
NEEDS_MORE = {}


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
