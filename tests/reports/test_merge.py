"""conformance merge."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from conformance.cli import main
from conformance.model.promises import Status
from conformance.model.results import AgentCoverage
from conformance.report import folder, unfinished
from conformance.report.reader import read_report
from tests.harness import ROOT, conformance
from tests.reports import samples

VALIDATOR = Draft202012Validator(json.loads((ROOT / "reports/report.schema.json").read_text()))
BOTH = ("--engine", "docker", "--engine", "podman")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merge(*reports, options=()):
    names = [f"job-{number}" for number in range(len(reports))]
    for name, report in zip(names, reports, strict=True):
        folder.write(report, Path(name))
    status = main(["merge", *names, *options])
    merged = read_report(Path("reports"))
    assert merged.status.exit_code == status
    VALIDATOR.validate(json.loads(Path("reports/report.json").read_text()))
    return merged


def test_a_matrix_becomes_one_report(tmp_path):
    for engine in ("docker", "podman"):
        folder.write(samples.passing(engine), Path(engine))
    done = conformance("merge", "docker", "podman/report.json", "./docker", *BOTH, cwd=tmp_path)
    assert done.status == 0
    assert [run["engine"] for run in done.report["runs"]] == ["docker", "podman"]
    assert "PASSED" in done.stdout


@pytest.mark.parametrize(
    ("others", "status"),
    [
        ([samples.passing("podman")], "passed"),
        ([samples.no_engine()], "blocked"),
        ([unfinished.REPORT], "blocked"),
        ([samples.no_engine(), samples.failing()], "failed"),
        ([samples.passing("podman", checks=[samples.ROOT])], "failed"),
    ],
)
def test_the_verdict_is_joint(others, status):
    assert merge(samples.passing(), *others).status == status


def test_a_report_that_did_not_finish_is_named_in_every_format(capsys):
    merge(samples.passing(), unfinished.REPORT)
    texts = [capsys.readouterr().out, *(Path("reports", n).read_text() for n in folder.FORMATS)]
    assert all("job-1/report.json: this run did not finish" in text for text in texts)


def test_a_required_engine_must_be_there_for_every_image(capsys):
    reports = samples.passing(), samples.passing("podman"), samples.passing(image="other:1")
    assert merge(*reports).status == Status.PASSED
    assert merge(*reports, options=BOTH).status == Status.BLOCKED
    assert "no report holds a run of other:1 on podman" in capsys.readouterr().out


def test_each_run_keeps_its_own_seed_and_policy_through_two_merges():
    strict = replace(samples.passing("podman"), seed=77123, policy={"require": ["no-network"]})
    merged = merge(merge(samples.passing(), strict))
    assert (merged.seed, merged.policy) == (None, {})
    assert [merged.provenance_of(run).seed for run in merged.runs] == [4242, 77123]
    assert "77123" in Path("reports/report.html").read_text()


def with_transcript(place, name, text=None):
    agents = (AgentCoverage(name="pi", transcript=name),)
    folder.write(samples.passing(place, agents=agents), Path(place))
    Path(place, "transcripts").mkdir()
    if text:
        Path(place, name).write_text(text)


@pytest.mark.parametrize("target", ["joint", "docker"])
def test_transcripts_of_one_name_are_both_carried_even_into_an_inputs_folder(target):
    for engine in ("docker", "podman"):
        with_transcript(engine, "transcripts/pi.jsonl", f"on {engine}")
    assert main(["merge", "docker", "podman", "--report-dir", target]) == 0
    names = [run.agents[0].transcript for run in read_report(Path(target)).runs]
    assert [Path(target, name).read_text() for name in names] == ["on docker", "on podman"]


@pytest.mark.parametrize(
    "name", ["../secret", "transcripts/../../secret", "transcripts/link", "{here}/secret", "gone"]
)
def test_a_report_cannot_have_another_file_carried_along(tmp_path, name):
    Path("secret").write_text("decoy")
    with_transcript("docker", name.format(here=tmp_path))
    Path("docker/transcripts/link").symlink_to(tmp_path / "secret")
    assert main(["merge", "docker"]) == 0
    assert read_report(Path("reports")).runs[0].agents[0].transcript is None
    assert not Path("reports/transcripts").exists()


def test_bad_input_leaves_no_green_report_but_spares_one_that_is_an_input(capsys):
    merge(samples.passing())
    assert main(["merge", "reports", "missing"]) == 2
    assert read_report(Path("reports")).status == Status.PASSED
    assert main(["merge", "job-0", "missing"]) == 2
    assert read_report(Path("reports")).status == Status.BLOCKED
    assert "missing: cannot be read" in capsys.readouterr().err
    assert main(["merge"]) == 2
