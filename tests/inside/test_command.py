"""The Python command. It only ever measures inside bubblewrap, where no real home is in view."""

import sys

import pytest

from conformance.inside import script
from tests.harness import ROOT, conformance
from tests.inside.places import answer_of, execute, layers, plant, tool


def confined(*extra):
    line = [tool("bwrap"), "--unshare-all", "--die-with-parent", "--clearenv", "--cap-drop", "ALL"]
    line += ["--proc", "/proc", "--dev", "/dev"]
    for folder in ("/usr", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix):
        line += ["--ro-bind-try", folder, folder]
    line += ["--ro-bind", ROOT / "conformance", "/app/conformance", "--chdir", "/app"]
    return [*line, *extra, sys.executable, "-m", "conformance", "inside"]


def test_the_command_passes_on_the_answer_and_its_status(tmp_path):
    home = plant(tmp_path / "h", ".ssh/")
    answer = answer_of(execute([*confined("--bind", home, "/h"), "--json"], ""))
    assert (answer["verdict"], layers(answer)[0]) == ("unsandboxed", "bubblewrap")
    assert "a home folder is mounted writable at /h" in answer["ways_out"]


def test_a_shell_that_breaks_is_not_an_answer(tmp_path):
    broken = tmp_path / "sh"
    broken.write_text(f"#!{sys.executable}\nraise SystemExit(3)\n")
    broken.chmod(0o755)
    done = execute(confined("--tmpfs", "/bin", "--ro-bind", broken, "/bin/sh"), "")
    assert done.returncode == 77
    assert b"stopped with status 3" in done.stderr


def test_script_prints_the_script(tmp_path):
    result = conformance("inside", "--script", cwd=tmp_path)
    assert (result.status, result.stdout) == (0, script())


@pytest.mark.parametrize("words", [["--json", "--script"], ["--", "docker", "run"]])
def test_bad_usage_is_status_2(words, tmp_path):
    result = conformance("inside", *words, cwd=tmp_path)
    assert (result.status, result.stdout) == (2, "")


def test_the_script_refuses_an_unknown_option():
    done = execute(["dash", "-s", "--", "--jsno"], script())
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"usage:")
