"""docs/promises.md has a complete and true section for each promise, and the wheel ships it."""

import re
import subprocess
import sys
import zipfile
from dataclasses import astuple

import pytest

from conformance.model.profiles import HARDENING
from conformance.model.promises import ACCEPTED_BY_DEFAULT, Promise
from conformance.report.manual import PAGE, link, section
from conformance.selftest.cases import load_cases
from tests.harness import ROOT

TEXT = (ROOT / PAGE).read_text()
CASES = {case.name: case for case in load_cases()}


def sections_in(text):
    return re.findall(r"^## (.*)", text, re.MULTILINE)


def test_what_reaches_the_host_comes_before_hardening():
    assert sections_in(TEXT) == list(Promise)
    assert sections_in(TEXT.partition("\n# Hardening\n")[2]) == list(HARDENING)


@pytest.mark.parametrize("promise", Promise)
def test_each_part_is_a_paragraph_that_a_report_can_quote(promise):
    for part in astuple(section(promise)):
        assert part.endswith(".")
        assert part.count("`") % 2 == 0
        assert not re.search(r"[\n*\[\]]", re.sub("`[^`]*`", "", part))


@pytest.mark.parametrize("promise", Promise)
def test_the_example_names_a_case_that_fails_the_promise(promise):
    (name,) = re.findall(r"selftest case `([^`]+)`", section(promise).example)
    assert promise in CASES[name].fails


@pytest.mark.parametrize("promise", Promise)
def test_the_status_says_whether_it_is_accepted_by_default(promise):
    status = TEXT.partition(f"\n## {promise}\n")[2].partition("**Status.**")[2].split("\n\n")[0]
    assert ("Accepted by default" in " ".join(status.split())) == (promise in ACCEPTED_BY_DEFAULT)


def test_the_link_names_the_section():
    assert link(Promise.NON_ROOT) == "docs/promises.md#non-root"


def test_a_section_is_read_from_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = "from conformance.report import manual as m; print(m.__file__, m.section('seccomp'))"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert said == f"{tmp_path}/conformance/report/manual.py {section(Promise.SECCOMP)}\n"
