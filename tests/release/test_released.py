"""The release's reports and policies still open, and a run still says all that it said.

released.py says how the stored files were made, and what was replaced in them.
"""

import dataclasses
import json
import shlex
import shutil

import pytest

from conformance import api
from conformance.images import ensure_base
from tests.harness import conformance
from tests.release.released import FOLDER, PROJECT, lost, stored

REPORT = FOLDER / "report.json"


def keys(value, place=""):
    """Every key at every level. Each check's keys are kept apart, under its id."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{place}.{key}"
            yield from keys(inner, f"{place}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from keys(each, f"{place}[{each['id'] if place.endswith('.checks') else ''}]")


def verdicts(report):
    (run,) = report["runs"]
    return {
        check["id"]: {key: check[key] for key in ("promise", "route", "family", "status")}
        | {"accepted": check["accepted"]}
        for check in run["checks"]
    }


def test_the_report_opens_whole():
    opened = json.loads(json.dumps(dataclasses.asdict(api.read_report(REPORT))))
    assert lost(stored("report.json"), opened) == []


def test_diff_reads_the_report_as_old_and_as_new(tmp_path):
    mended = stored("report.json")
    mended["status"] = mended["runs"][0]["status"] = "passed"
    for check in mended["runs"][0]["checks"]:
        check.update(status="passed", accepted=None)
    (tmp_path / "mended.json").write_text(json.dumps(mended))
    assert conformance("diff", REPORT, REPORT, cwd=tmp_path).status == 0
    fixed = conformance("diff", REPORT, "mended.json", cwd=tmp_path)
    exposed = conformance("diff", "mended.json", REPORT, cwd=tmp_path)
    assert (fixed.status, exposed.status) == (0, 1)
    assert "/fixtures is mounted rw" in fixed.stdout
    assert "/fixtures is mounted rw" in exposed.stdout


def test_merge_carries_the_report_whole(tmp_path):
    old = stored("report.json")
    (run,) = old["runs"]
    shared = ("version", "seed", "started", "seconds", "policy_file", "policy")
    run["provenance"] = {key: old[key] for key in shared}
    merged = conformance("merge", REPORT, "--engine=docker", cwd=tmp_path)
    assert merged.status == 1
    assert lost(run, merged.run) == []


@pytest.mark.parametrize("name", stored("policies.json"))
def test_a_policy_opens_whole(name, tmp_path):
    shutil.copy(FOLDER / name, tmp_path)
    (tmp_path / "scripts").mkdir()
    words = ["localhost/not-built", "--engine=docker", "--policy", name, "--json"]
    result = conformance("explain", *words, cwd=tmp_path)
    assert result.status == 0
    printed = json.loads(result.stdout.replace(str(tmp_path), PROJECT))
    assert lost(stored("policies.json")[name], printed["policy"]) == []


def test_the_same_launch_gives_every_check_key_and_verdict_that_it_gave(docker, tmp_path):
    ensure_base(docker)
    shutil.copy(FOLDER / "conformance.toml", tmp_path)
    (tmp_path / "scripts").mkdir()
    for name in ("ws", "fx"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o777)
    result = conformance(*shlex.split((FOLDER / "command.txt").read_text()), cwd=tmp_path)
    old, new = stored("report.json"), result.report
    assert (result.status, new["schema_version"]) == (1, old["schema_version"])
    assert lost(verdicts(old), verdicts(new)) == []
    assert sorted(set(keys(old)) - set(keys(new))) == []
