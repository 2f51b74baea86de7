"""Files past the limits are refused under a cap on memory and CPU time, which a bomb would hit."""

import subprocess
import sys

import pytest

from tests.harness import ROOT
from tests.launch_files.projects import write

CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from conformance.base.errors import BadInput
from conformance.launch.compose import read_compose
from conformance.launch.devcontainer import read_devcontainer
path = Path(sys.argv[1])
try:
    read_devcontainer(path, {}) if path.suffix == ".json" else read_compose([path], "a", {})
except BadInput as error:
    print(error)
"""
SERVICE = "services: {a: {image: a}}\n"


def ladder(step, levels=30):
    return "".join(step(level) + "\n" for level in range(1, levels))


ALIASES = "x-0: &a0 [a]\n" + ladder(lambda n: f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]")
MERGES = "x-0: &a0 {a: b}\n" + ladder(lambda n: f"x-{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}")
CHAIN = "x-0: &a0 [a]\n" + ladder(lambda n: f"x-{n}: &a{n} [*a{n - 1}]", 99)
VARIABLES = "V0=aaaaaaaa\n" + ladder(lambda n: f"V{n}=" + f"${{V{n - 1}}}" * 9)
INCLUDES = {f"{n}.yaml": f"include: [{n + 1}.yaml, {n + 1}.yaml]" for n in range(40)}
EXTENDS = "{extends: {file: b.yaml, service: a}}"

BOMBS = {
    "aliases": ({"c.yaml": ALIASES}, "c.yaml: line 6: expands"),
    "merge keys": ({"c.yaml": MERGES}, "c.yaml: line 6: expands"),
    "a long string, often": ({"c.yaml": f"a: &a {'a' * 500_000}\nb: [{'*a, ' * 99}]"}, "8 MB"),
    "an included file": ({"c.yaml": "include: [b.yaml]", "b.yaml": ALIASES}, "b.yaml: line 6"),
    "an extended file": ({"c.yaml": f"services: {{a: {EXTENDS}}}", "b.yaml": ALIASES}, "b.yaml: l"),
    "includes": (INCLUDES | {"40.yaml": SERVICE}, "limit of 200 files"),
    "variables": ({"c.yaml": SERVICE, ".env": VARIABLES}, ".env: its variables expand"),
    "nesting": ({"c.yaml": "a: " + "[\n " * 300_000}, "limit of 64 levels"),
    "nesting by alias": ({"c.yaml": CHAIN}, "limit of 64 levels"),
    "size": ({"c.yaml": "#" * 2_000_000}, "limit of 1 MB"),
    "JSON nesting": ({"d.json": "[" * 200_000}, "limit of 32 levels"),
    "JSONC nesting": ({"d.json": "//\n" + '{"a":' * 40_000}, "limit of 32 levels"),
    "JSON size": ({"d.json": "/" * 300_000}, "limit of 0.25 MB"),
}


@pytest.mark.parametrize(("files", "said"), BOMBS.values(), ids=BOMBS)
def test_it_is_refused_before_compose_sees_it(tmp_path, files, said):
    first = write(tmp_path, files) / next(iter(files))
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, first],
        cwd=ROOT,
        env={"PATH": str(tmp_path / "no-compose-here")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert said in done.stdout
