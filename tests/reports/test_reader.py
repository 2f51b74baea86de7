"""Reading reports that are old, foreign, damaged or doctored."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import BadInput
from conformance.model.promises import Status
from conformance.report import as_json, folder, reader
from conformance.report.reader import read_report
from tests.harness import ROOT
from tests.reports import samples
from tests.seeded import seeded

STORED = Path(__file__).with_name("version-1.json")


def minimal(run_status="passed", **check):
    one = {"id": "a", "promise": "non-root", "route": None, "family": None, "status": "passed"}
    one |= {"accepted": None, "reason": "", "fix": None, "evidence": {}} | check
    run = {"engine": "docker", "rootless": False, "image": "a", "image_id": None}
    run |= {"status": run_status, "reason": None, "checks": [one]}
    return {"schema_version": 1, "status": "passed", "runs": [run]}


def read(place, data):
    (place / "report.json").write_text(json.dumps(data))
    return read_report(place)


def test_what_is_written_is_read_back_from_the_file_or_its_folder(tmp_path):
    folder.write(samples.failing(), tmp_path)
    assert read_report(tmp_path) == read_report(tmp_path / "report.json") == samples.failing()


def test_the_stored_report_of_version_1_always_opens():
    report = read_report(STORED)
    assert (report.status, report.seed) == (Status.FAILED, 4242)
    assert report.runs[0].agents[0].absent == ("pi.job",)
    assert [check.cause for check in report.runs[0].checks][-1] == "/fixtures is mounted rw"


def test_a_report_saved_on_windows_reads_the_same(tmp_path):
    text = as_json.render(samples.passing(image="café"))
    (tmp_path / "my report.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_report(tmp_path / "my report.json") == samples.passing(image="café")


def test_the_contracts_keys_are_enough_and_unknown_ones_do_no_harm(tmp_path):
    report = read(tmp_path, minimal(later={"a": 1}) | {"later": 2})
    assert report.status == Status.PASSED
    folder.write(report, tmp_path)
    assert read_report(tmp_path) == report


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (minimal(status="failed"), "failed"),
        (minimal(status="blocked"), "blocked"),
        (minimal(status="blocked", accepted="never mind"), "blocked"),
        (minimal(status="failed", accepted=" "), "failed"),
        (minimal(status="failed", accepted="fine", acceptable=False), "failed"),
        (minimal(status="failed", accepted="fine"), "passed"),
        (minimal("blocked"), "blocked"),
        (minimal("blocked", status="failed"), "failed"),
        (minimal() | {"runs": []}, "blocked"),
        (minimal() | {"runs": [{"engine": "a", "image": "a", "status": "passed"}]}, "blocked"),
    ],
)
def test_a_status_greener_than_its_checks_is_not_believed(tmp_path, data, status):
    assert read(tmp_path, data).status == status


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1, column 1: not JSON"),
        ('{"schema_version": 1,\n"status"', "line 2, column 9: not JSON"),
        ("[]", "not a conformance report"),
        ('{"schema_version": true}', "not a conformance report"),
        ('{"schema_version": 2, "runs": 7}', "schema_version 2 is newer.*upgrade"),
        ('{"schema_version": 1, "status": "passed"}', "missing required field `runs`"),
        (json.dumps(minimal(status="skipped")), r"'skipped'.*runs\[0\].checks\[0\].status"),
        (json.dumps(minimal(status="\udc80")), "not a valid report"),
        ("9" * 5000, "too long"),
    ],
    ids=range(9),
)
def test_a_damaged_report_is_refused_with_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "report.json").write_text(text)
    with pytest.raises(BadInput, match=rf"report\.json: .*{cause}"):
        read_report(tmp_path)


def test_past_a_limit_it_refuses_within_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(8 << 30)
    (tmp_path / "many").write_text("[" + "[]," * 10_000_000 + "[]]")
    (tmp_path / "deep").write_text("[" * 100 + "]" * 100)
    (tmp_path / "deeper").write_text("[" * 1_000_000)
    code = """import sys, pathlib
from conformance.report.reader import BadInput, read_report
for name in sys.argv[1:]:
    try: read_report(pathlib.Path(name))
    except BadInput as error: print(error)"""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    files = [tmp_path / name for name in ("large", "many", "deep", "deeper")]
    command = [sys.executable, "-c", code, *files]
    done = subprocess.run(command, cwd=ROOT, preexec_fn=cap, capture_output=True, text=True)
    files[0].unlink()
    assert [line.split(": ", 1)[1] for line in done.stdout.splitlines()] == [
        "larger than the limit of 64 MB",
        f"holds more than the limit of {reader.VALUE_LIMIT:,} values",
        *["nested deeper than the limit of 64 levels"] * 2,
    ], done.stderr


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "x", "\udc80"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("\udc80"), inner),
    max_leaves=3,
)


@seeded(120)
@given(st.data(), VALUES)
def test_any_one_damaged_value_is_refused_or_still_not_a_pass(tmp_path, data, value):
    report = json.loads(STORED.read_text())
    run = report["runs"][0]
    record = data.draw(st.sampled_from([report, run, run["checks"][-1], run["agents"][0]]))
    record[data.draw(st.sampled_from([*sorted(record), "\udc80"]))] = value
    try:
        opened = read(tmp_path, report)
    except BadInput as error:
        assert "report.json" in str(error)
    else:
        assert opened.status == Status.FAILED
        folder.write(opened, tmp_path)
