"""The report folder holds this run's reports, whole, or none that look green."""

import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from conformance.agents.transcript import Transcript
from conformance.base.errors import Blocked
from conformance.model.results import AgentCoverage
from conformance.report import folder
from tests.harness import ROOT
from tests.reports import samples

FIVE = {"report.json", "junit.xml", "report.md", "report.html", "report.sarif"}


def python(code, *arguments, **options):
    imports = "import sys, os, pathlib; from conformance.report import folder"
    program = f"{imports}\nplace = pathlib.Path(sys.argv[1])\n{code}"
    command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def status(place):
    return json.loads((place / "report.json").read_text())["status"]


@pytest.fixture
def green(tmp_path):
    folder.write(samples.passing(), tmp_path / "new" / "reports")
    return tmp_path / "new" / "reports"


def test_write_makes_the_folder_and_exactly_five_files(green):
    assert set(os.listdir(green)) == FIVE
    assert status(green) == "passed"


def test_begin_turns_every_older_report_to_blocked(green):
    folder.begin(green)
    assert status(green) == "blocked"
    assert ElementTree.parse(green / "junit.xml").getroot().get("errors") == "1"
    for name in FIVE:
        text = (green / name).read_text()
        assert "did not finish" in text
        assert "passed" not in text.lower()


def test_begin_loads_no_library(tmp_path):
    done = python("folder.begin(place); print(*sys.modules)", tmp_path)
    loaded = set(done.stdout.split())
    assert "conformance.report.unfinished" in loaded
    assert not loaded & {"jinja2", "rich", "msgspec", "pytest"}


def test_a_run_killed_while_it_writes_is_blocked_and_the_next_one_tidies(green):
    code = """from tests.reports import samples
folder.begin(place)
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)
folder.write(samples.passing(), place)"""
    assert python(code, green).returncode == -9
    assert status(green) == "blocked"
    assert set(os.listdir(green)) > FIVE
    folder.begin(green)
    assert set(os.listdir(green)) == FIVE


def test_begin_removes_the_last_runs_transcripts_and_nothing_else(tmp_path):
    place, outside = tmp_path / "reports", tmp_path / "outside"
    (place / "transcripts").mkdir(parents=True)
    outside.mkdir()
    (place / "transcripts/link").symlink_to(outside)
    kept = [place / "notes.txt", place / "transcripts/interview.jsonl", outside / "diary"]
    Transcript().save(place / "transcripts/pi.jsonl", "")
    named = ["transcripts/pi.jsonl", "notes.txt", "transcripts/../notes.txt", str(kept[2])]
    named += ["transcripts/link/diary", "transcripts/\0", "transcripts/interview.jsonl"]
    agents = tuple(AgentCoverage(name="pi", transcript=name) for name in named)
    folder.write(samples.passing(agents=agents), place)
    for file in kept:
        file.write_text("text")
    Transcript().save(place / "transcripts/of-a-killed-run.jsonl", "")
    folder.begin(place)
    assert sorted(os.listdir(place / "transcripts")) == ["interview.jsonl", "link"]
    assert all(file.read_text() == "text" for file in kept)


@pytest.mark.parametrize("call", ["begin(place)", "write(samples.passing(), place)"])
def test_a_full_folder_is_blocked_and_keeps_no_report(green, call):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    code = f"""from tests.reports import samples
try: folder.{call}
except folder.Blocked as error: print(error.reason, error.fix)"""
    said = python(code, green, preexec_fn=no_room).stdout
    assert f"cannot be written to {green}" in said
    assert "free some space" in said
    assert os.listdir(green) == []


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_an_unwritable_folder_is_blocked_and_its_reports_are_emptied_or_disowned(green, mode):
    for name in FIVE:
        (green / name).chmod(mode)
    green.chmod(0o555)
    code = "try: folder.begin(place)\nexcept folder.Blocked as e: print(e.reason, e.fix)"
    # Root ignores modes, so root's test runs as the folder's new, ordinary owner.
    if os.geteuid() == 0:
        for path in (green, *green.iterdir()):
            os.chown(path, 65534, 65534)
        code = f"os.chdir(place); place = pathlib.Path('.'); os.setuid(65534)\n{code}"
    said = python(code, green).stdout
    green.chmod(0o755)
    assert "Permission denied" in said
    assert "--report-dir" in said
    assert set(os.listdir(green)) == FIVE
    if mode == 0o644:
        assert {(green / name).read_text() for name in FIVE} == {""}
    else:
        assert "are NOT this run's" in said


def test_something_else_in_the_way_is_named(green):
    with pytest.raises(Blocked, match="a file is in the way"):
        folder.begin(green / "report.md")
    (green / "report.html").unlink()
    (green / "report.html").mkdir()
    with pytest.raises(Blocked, match=r"report\.html is a folder"):
        folder.write(samples.passing(), green)
    assert os.listdir(green) == ["report.html"]


def test_runs_that_share_a_folder_leave_one_runs_reports(tmp_path):
    reports = [replace(samples.passing(), version=f"version-{n}-") for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda report: folder.write(report, tmp_path), reports))
    last = json.loads((tmp_path / "report.json").read_text())["version"]
    assert set(os.listdir(tmp_path)) == FIVE
    assert all(last in (tmp_path / name).read_text() for name in FIVE)


def test_after_warming_up_nothing_of_ours_is_left_to_load(tmp_path):
    code = """from tests.reports import samples
folder.warm_up(); before = set(sys.modules)
folder.write(samples.failing(), place)
print([name for name in set(sys.modules) - before if name.startswith("conformance")])"""
    assert python(code, tmp_path).stdout == "[]\n"
