import re
import subprocess
import sys

import pytest

from conformance import api
from conformance.images import ensure_base
from tests.harness import ROOT, environment


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done


@pytest.fixture
def example(tmp_path):
    page = (ROOT / "docs/python.md").read_text()
    (tmp_path / "test_example.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    return tmp_path


def test_the_documented_example_passes(docker, example):
    done = run_pytest(example, f"--conformance={ensure_base(docker)} --engine docker --agent none")
    assert "2 passed" in done.stdout
    assert (example / "reports/report.html").exists()


def test_a_missing_image_is_never_a_skip(docker, example):
    done = run_pytest(example, "--conformance=localhost/not-built --engine docker")
    assert "1 failed, 1 error" in done.stdout
    assert "docker has no image localhost/not-built" in done.stdout


def test_a_fixture_with_no_launch_says_how_to_name_one(example):
    done = run_pytest(example)
    assert "2 errors" in done.stdout
    assert "no launch is named" in done.stdout


def test_the_plugin_does_nothing_unless_asked(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_other():\n"
        "    ours = {name for name in sys.modules if name.startswith('conformance')}\n"
        "    assert ours == {'conformance', 'conformance.plugin'}\n"
    )
    assert "1 passed" in run_pytest(tmp_path).stdout
    assert not (tmp_path / "reports").exists()


def test_a_sandbox_shows_the_host_its_files_and_follows_no_link(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text("the user's own")
    with api.open_sandbox(ensure_base(engine), "--engine", engine.name) as sandbox:
        sandbox.run(f"cd /workspace; echo work >file; ln -s {tmp_path} out; ln -s out/mine link")
        assert sandbox.on_host("file") == "work\n"
        assert sandbox.on_host("out/mine") is None
        assert sandbox.on_host("link") == ""
        assert sandbox.run("exit 3").status == 3
        with pytest.raises(api.BadInput, match="relative"):
            sandbox.on_host("../mine")
    with pytest.raises(api.Blocked):
        sandbox.run("true")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["image", "--engin", "docker"], "--engin"), (["image", "--policy", "no.toml"], "no.toml")],
)
def test_bad_input_is_raised(arguments, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.BadInput, match=said):
        api.gate(*arguments)
