"""The GitHub Action, this repository's workflow, and the examples in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from conformance.report import folder
from tests.harness import ROOT, Result, environment
from tests.reports import samples

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = (ROOT / ".github/workflows/gate.yml").read_text()
JOBS = yaml.safe_load(WORKFLOW)["jobs"]
GITHUB, GITLAB = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs/release-gate.md").read_text(), re.DOTALL
)
(GATE,) = [step for step in ACTION["runs"]["steps"] if "run" in step]
EVIL = "$(touch owned) `touch owned`; * 'a\" b"


class Runner:
    """Runs shell steps as GitHub's runner does."""

    def __init__(self, place):
        self.work, self.temp = place / "work dir", place / "temp"
        self.work.mkdir()
        self.temp.mkdir()

    def step(self, step, context, **env):
        def fill(value):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], value)

        env |= {name: fill(value) for name, value in step.get("env", {}).items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=self.work, env=environment(**env), capture_output=True, text=True
        )
        print(done.stdout, done.stderr)
        return Result(done.returncode, done.stdout, done.stderr, self.work)

    def action(self, inputs, python=sys.executable, matrix=None):
        assert set(inputs) <= set(ACTION["inputs"])
        context = {
            f"inputs.{name}": inputs.get(name, declared.get("default", ""))
            for name, declared in ACTION["inputs"].items()
        }
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        done = self.step(
            GATE,
            context
            | {"steps.python.outputs.python-path": python}
            | {"toJSON(matrix)": json.dumps(matrix, indent=2)},
            GITHUB_WORKFLOW="The gate",
            GITHUB_JOB="measure",
            GITHUB_ACTION_PATH=str(ROOT),
            RUNNER_TEMP=str(self.temp),
            # pip builds and installs the package, and finds its dependencies here, offline.
            PYTHONPATH=sysconfig.get_path("purelib"),
            PIP_NO_INDEX="1",
            PIP_NO_BUILD_ISOLATION="0",
            **{name: str(file) for name, file in files.items()},
        )
        self.output, self.summary = (file.read_text() for file in files.values())
        return done

    def recorder(self, name, status=0):
        """A program that only writes down its arguments; returns a way to read them."""
        program, record = self.temp / name, self.temp / "arguments"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f'#!/bin/sh\nprintf "%s\\0" "$@" >"{record}"\nexit {status}\n')
        program.chmod(0o755)
        return lambda: record.read_text().split("\0")[:-1]


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def inputs_of(job, engine=""):
    (step,) = [step for step in JOBS[job]["steps"] if step.get("uses") == "./"]
    return {name: v.replace("${{ matrix.engine }}", engine) for name, v in step["with"].items()}


def test_actionlint_finds_nothing(tmp_path):
    assert shutil.which("actionlint"), "actionlint is not on PATH: run the tests with scripts/test"
    # actionlint reads only an action's metadata, so its steps are also given as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflows = {
        "gate.yml": WORKFLOW,
        "manual.yml": GITHUB.replace("OWNER/boundary-conformance@COMMIT", "./"),
        "steps.yml": json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}),
        "control.yml": WORKFLOW.replace("merge:", "mrege:"),
    }
    for name in (".git", ".github/workflows"):
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    for name, text in workflows.items():
        (tmp_path / ".github/workflows" / name).write_text(text)
    # A later actionlint will call today's versions of other actions old, which is no fault.
    command = ["actionlint", "-oneline", "-shellcheck=", "-pyflakes=", "-ignore", "too old to run"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.fullmatch(r'\S+control\.yml.*"mrege" is not defined.*\n', said), said


def test_no_expression_is_pasted_into_a_shell():
    jobs = [ACTION["runs"], *JOBS.values(), *yaml.safe_load(GITHUB)["jobs"].values()]
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert len(scripts) == 4
    assert not [script for script in scripts if "${{" in script]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (inputs_of("measure", "podman"), ["--engine=podman", "localhost/conformance-pi"]),
        (
            {"image": "a *", "engine": "docker podman", "agent": "pi codex", "pull": "true"},
            [
                "--engine=docker",
                "--engine=podman",
                "--agent=pi",
                "--agent=codex",
                "--pull",
                "a",
                "*",
            ],
        ),
        ({"run": EVIL, "policy": EVIL}, ["--engine=docker", f"--policy={EVIL}", "--", EVIL]),
        (
            {"compose": "a b.yml\nc.yml\n", "service": "s", "image": "i", "engine": ""},
            ["--compose=a b.yml", "--compose=c.yml", "--service=s", "--image=i"],
        ),
        ({"devcontainer": "d", "build": "true", "engine": ""}, ["--devcontainer=d", "--build"]),
        ({"quadlet": "a b.container"}, ["--engine=podman", "--quadlet=a b.container"]),
        (
            {"launcher": EVIL, "image": "db=a:1 own\nproxy=*", "engine": ""},
            ["--image=db=a:1", "--image=proxy=*", "--image=own", "--launcher", "--", EVIL],
        ),
        (
            {"wrapper": "bwrap --bind 'a b' \\\n  \"$(touch owned)\" * ''\n"},
            ["--wrapper", "--", "bwrap", "--bind", "a b", "$(touch owned)", "*", ""],
        ),
    ],
)
def test_inputs_become_arguments_and_are_never_run(runner, inputs, expected):
    arguments = runner.recorder("conformance-venv/bin/conformance")
    (runner.work / "file").touch()
    assert runner.action(inputs).status == 0
    assert arguments() == ["run", "--report-dir=conformance-report", *expected]
    assert os.listdir(runner.work) == ["file"]


@pytest.mark.parametrize("engine", JOBS["measure"]["strategy"]["matrix"]["engine"])
def test_the_workflow_builds_the_image_that_it_gates(runner, engine):
    arguments = runner.recorder(f"bin/{engine}")
    (step,) = [step for step in JOBS["measure"]["steps"] if "run" in step]
    path = f"{runner.temp}/bin:{os.environ['PATH']}"
    assert runner.step(step, {"matrix.engine": engine}, PATH=path).status == 0
    assert arguments() == ["build", "-f", "Containerfile", "-t", inputs_of("measure")["image"], "."]


@pytest.mark.parametrize(
    ("inputs", "status", "cause"),
    [
        ({"image": "a"}, 77, "could not be installed"),
        ({"merge": "nowhere"}, 77, "holds no report.json"),
        ({"merge": "parts", "image": "a"}, 2, "measures nothing"),
        ({"merge": "parts", "launcher": "a"}, 2, "measures nothing"),
        ({"run": "a", "launcher": "b"}, 2, "not both"),
        ({"run": "a", "wrapper": "b"}, 2, "not both"),
        ({"wrapper": "bwrap 'a"}, 2, "never closed"),
        ({"image": "a", "sarif": "yes"}, 2, "must be true or false"),
        ({"image": "a", "sarif": "true"}, 77, "could not be installed"),
        ({"compose": "c", "image": "a b"}, 2, "takes one NAME"),
        ({"image": "a", "pull": "yes"}, 2, "must be true or false"),
    ],
)
def test_a_step_that_stops_early_is_blocked_and_shows_no_older_report(
    runner, inputs, status, cause
):
    folder.write(samples.passing(), runner.work / "conformance-report")
    done = runner.action(inputs, python="false")
    assert (done.status, runner.output) == (status, "status=blocked\n")
    assert cause in done.stderr
    assert "blocked" in runner.summary
    assert os.listdir(runner.work / "conformance-report") == []


@pytest.mark.parametrize("name", folder.FORMATS)
@pytest.mark.parametrize("begun", [False, True])
def test_the_step_keeps_a_file_of_the_users_and_leaves_it_out_of_the_summary(runner, name, begun):
    place = runner.work / "conformance-report"
    folder.begin(place) if begun else folder.write(samples.failing(), place)
    (place / name).write_text("my own notes")
    assert runner.action({"image": "a"}, python="false").status == 77
    assert {file.name: file.read_text() for file in place.iterdir()} == {name: "my own notes"}
    assert "No report was written" in runner.summary


def test_a_wrapper_is_given_the_working_folder(runner):
    arguments = runner.recorder("conformance-venv/bin/conformance")
    assert runner.action({"wrapper": 'box "$PWD/a" $OTHER'}).status == 0
    assert arguments()[-3:] == ["box", f"{runner.work}/a", "$OTHER"]


def test_a_failed_gate_is_uploaded_when_asked_with_a_category_for_each_cell(runner):
    folder.write(samples.failing(), runner.temp / "failed")
    program = runner.temp / "conformance-venv/bin/conformance"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\ncp -r '{runner.temp}/failed/.' conformance-report; exit 1\n")
    program.chmod(0o755)

    def outputs(matrix=None, **inputs):
        assert runner.action({"image": "a"} | inputs, matrix=matrix).status == 1
        return dict(line.split("=", 1) for line in runner.output.splitlines())

    assert outputs() == {"status": "failed"}
    usual = "conformance/The-gate/measure/conformance-report/docker"
    assert outputs(sarif="true") == {"status": "failed", "category": usual}
    assert len({outputs({"os": each}, sarif="true")["category"] for each in "ab"}) == 2
    named = {"sarif": "true", "sarif-category": "mine\nstatus=passed"}
    assert outputs(**named) == {"status": "failed", "category": "mine-status=passed"}
    upload = ACTION["runs"]["steps"][-1]
    assert upload["uses"].startswith("github/codeql-action/upload-sarif@")
    assert upload["if"] == "${{ !cancelled() && steps.gate.outputs.category != '' }}"


def test_an_input_cannot_start_a_line_of_the_log(runner):
    done = runner.action({"image": "a", "pull": "x\n::error::a\r::error::b ##[error]c"})
    assert (done.status, len(done.stderr.splitlines())) == (2, 1)
    assert "##[" not in done.stderr


def test_the_action_installs_the_suite_and_gives_the_matrixs_verdict(runner):
    def verdict_after(engine, report):
        folder.write(report, runner.work / "downloaded" / inputs_of("measure", engine)["artifact"])
        done = runner.action(inputs_of("verdict"))
        assert runner.summary == (runner.work / "conformance-report/report.md").read_text()
        assert re.fullmatch(r"::stop-commands::(\w{32})\n.*\n::\1::\n", done.stdout, re.DOTALL)
        return done.status, runner.output

    assert verdict_after("docker", samples.passing()) == (77, "status=blocked\n")
    assert verdict_after("podman", samples.passing("podman")) == (0, "status=passed\n")
    assert verdict_after("podman", samples.failing()) == (1, "status=failed\n")


def test_the_gitlab_examples_verdict_needs_both_engines(runner):
    (runner.work / ".conformance").symlink_to(sys.prefix)
    step = {"run": "\n".join(yaml.safe_load(GITLAB)["verdict"]["script"])}
    for engine, status in (("docker", 77), ("podman", 0)):
        folder.write(samples.passing(engine), runner.work / "parts" / engine)
        assert runner.step(step, {}).status == status
