"""Only our own files in the report folder are replaced, and none of those stays green."""

import os
from pathlib import Path

import pytest

from conformance import api
from conformance.agents.transcript import Transcript
from conformance.base.errors import BadInput
from conformance.cli import main
from conformance.commands import run
from conformance.model.results import AgentCoverage
from conformance.report import folder, unfinished
from conformance.report.ownership import is_our_report
from tests.reports import samples

REPORTS = Path("reports")
THEIRS = {
    "report.md": "## Boundary conformance: my notes\n",
    "report.json": '{"schema_version": 1, "status": "passed", "tests": []}',
    "report.html": '<!doctype html>\n<html lang="en">\n<title>Coverage</title>',
    "junit.xml": '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests">',
    "report.sarif": unfinished.FILES["report.sarif"].replace("boundary-conformance", "a linter"),
}
#: How the first release's files begin, which must be known as ours for good.
RELEASED = {
    "report.md": "## ✅ Boundary conformance: passed\n\nEvery promise held",
    "report.json": '{\n  "schema_version": 1,\n  "status": "passed",\n  "runs": [\n',
    "report.html": '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'">\n'
    "<title>Passed · Boundary conformance</title>\n",
    "junit.xml": '<?xml version="1.0" encoding="utf-8"?>\n'
    '<testsuites name="conformance" time="2.500" tests="9" failures="0" errors="0" skipped="0">',
}
COMMANDS = [["run", "image"], ["merge", "part"]]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "measure", lambda *_, **__: samples.passing())
    folder.write(samples.passing(), Path("part"))


def contents(place=REPORTS):
    return {str(p.relative_to(place)): p.read_text() for p in place.rglob("*") if p.is_file()}


def plant(files, place=REPORTS):
    for name, text in files.items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (place / name).write_text(text)


@pytest.mark.parametrize("report", [samples.failing(), samples.hostile(), unfinished.REPORT])
def test_whatever_we_write_is_known_as_ours(report):
    folder.write(report, REPORTS)
    assert all(is_our_report(REPORTS / name) for name in folder.FORMATS)


@pytest.mark.parametrize("files", [RELEASED, unfinished.FILES, dict.fromkeys(RELEASED, "")])
def test_older_reports_of_ours_are_replaced(files):
    plant(files)
    assert main(["merge", "part"]) == 0
    assert contents().keys() == folder.FORMATS.keys()
    assert all(contents()[name] != text for name, text in files.items())


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize("beside", [{}, RELEASED])
def test_a_foreign_file_is_kept_and_ours_beside_it_are_blocked(command, name, beside, capsys):
    plant(beside | {name: THEIRS[name]})
    assert main(command) == 2
    assert contents() == {each: unfinished.FILES[each] for each in beside} | {name: THEIRS[name]}
    said = capsys.readouterr().err
    assert f"reports/{name}" in said
    assert "--report-dir" in said


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("../part/report.md"), os.mkfifo])
def test_a_link_or_a_pipe_is_foreign(make):
    REPORTS.mkdir()
    make(REPORTS / "report.md")
    before = (REPORTS / "report.md").lstat().st_ino, contents(Path("part"))
    assert main(["run", "image"]) == 2
    assert ((REPORTS / "report.md").lstat().st_ino, contents(Path("part"))) == before


def test_a_file_that_appears_during_the_run_is_kept_and_the_findings_are_shown(monkeypatch, capsys):
    def measure(*_, **__):
        plant({"report.md": "mine"})
        return samples.failing()

    monkeypatch.setattr(run, "measure", measure)
    assert main(["run", "image"]) == 2
    assert contents() == unfinished.FILES | {"report.md": "mine"}
    assert "the agent runs as uid 0" in capsys.readouterr().out


REFUSED = [
    ["run", "image", "--policy=missing.toml"],
    ["run", "image", "--engine=dokcer"],
    ["run", "image", "--no-such-flag"],
    ["rnu", "image"],
    ["--engine=docker", "run", "image"],
    ["merge", "missing"],
    ["merge", "part", "--engine="],
    ["merge", "part", "--no-such-flag"],
]


def status_of(words):
    try:
        return main(words)
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize("words", REFUSED, ids=" ".join)
@pytest.mark.parametrize("flag", [[], ["--report-dir", "other"], ["--report-dir=other"]])
def test_a_refused_command_blocks_our_reports_and_makes_none(words, flag):
    place = Path("other") if flag else REPORTS
    assert status_of([*words, *flag]) == 2
    assert not place.exists()
    plant({"report.md": "mine", "junit.xml": RELEASED["junit.xml"]}, place)
    assert status_of([*words, *flag]) == 2
    assert contents(place) == {"report.md": "mine", "junit.xml": unfinished.FILES["junit.xml"]}


def test_a_refused_command_blocks_every_format():
    folder.write(samples.passing(), REPORTS)
    assert status_of(REFUSED[0]) == 2
    assert contents() == unfinished.FILES


@pytest.mark.parametrize(
    ("words", "status"),
    [(["run", "--help"], 0), (["explain", "--oops"], 2), (["merge", "reports", "--oops"], 2)],
)
def test_help_other_commands_and_a_merges_own_input_are_left_alone(words, status):
    plant(RELEASED)
    assert status_of(words) == status
    assert contents() == RELEASED


def with_transcript(name):
    return samples.passing(agents=(AgentCoverage(name="pi", transcript=name),))


@pytest.mark.parametrize("theirs", ["transcripts/docker-pi.jsonl", "transcripts"])
def test_a_run_keeps_a_file_in_its_transcripts_place(theirs, monkeypatch, capsys):
    def measure(*_, **__):
        with pytest.raises(FileExistsError):
            Transcript().save(REPORTS / "transcripts/docker-pi.jsonl", "")
        return with_transcript("transcripts/docker-pi.jsonl")

    plant({theirs: "mine"})
    monkeypatch.setattr(run, "measure", measure)
    assert main(["run", "image"]) == 2
    assert contents() == unfinished.FILES | {theirs: "mine"}
    assert f"reports/{theirs}: not written" in capsys.readouterr().err


@pytest.mark.parametrize("target", ["reports", "part"])
def test_a_merge_keeps_a_file_in_a_copys_place(target):
    Transcript().save(Path("part/transcripts/pi.jsonl"), "")
    folder.write(with_transcript("transcripts/pi.jsonl"), Path("part"))
    plant({"transcripts/merged-1-pi.jsonl": "mine"}, Path(target))
    before = contents(Path(target))
    assert main(["merge", "part", "--report-dir", target]) == 2
    assert contents(Path(target)) == before


def test_the_api_raises_bad_input_for_a_foreign_file():
    plant(RELEASED | {"report.md": "mine"})
    with pytest.raises(BadInput, match=r"report\.md: not written by conformance.*--report-dir"):
        api.gate("image")
    assert contents() == {name: unfinished.FILES[name] for name in RELEASED} | {"report.md": "mine"}
