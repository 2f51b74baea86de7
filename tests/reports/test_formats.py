"""report.json, junit.xml and report.md, as the programs that read them see them."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from conformance.model.promises import Status
from conformance.model.results import Run
from conformance.report import as_json, as_junit, as_markdown, schema, unfinished
from tests.harness import ROOT
from tests.reports import samples
from tests.seeded import seeded

SCHEMA = ROOT / "reports/report.schema.json"
REPORTS = [samples.passing(), samples.failing(), samples.no_engine(), samples.hostile()]
AWKWARD = st.lists(st.sampled_from([*"`|\\\n\r <>&*_#[]!-\0\udc80é", "```", "<b>", "    "])).map(
    "".join
)


def junit(report):
    return ElementTree.fromstring(as_junit.render(report))


def counts(element):
    return [int(element.get(key)) for key in ("tests", "failures", "errors")]


def test_the_committed_schema_is_current():
    refresh = "python -m conformance.report.schema > reports/report.schema.json"
    assert json.loads(SCHEMA.read_text()) == json.loads(schema.text()), f"run: {refresh}"


def test_reports_match_the_schema_and_damaged_ones_do_not():
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    validator.check_schema(validator.schema)
    for text in (*map(as_json.render, REPORTS), unfinished.FILES["report.json"]):
        validator.validate(json.loads(text))
    good = as_json.render(samples.passing())
    for damage in (
        ('"passed"', '"skipped"'),
        ('"accepted"', '"x"'),
        ('version": 1', 'version": 2'),
    ):
        assert not validator.is_valid(json.loads(good.replace(*damage)))


def test_evidence_of_any_type_is_written():
    odd = samples.check(evidence={"path": Path("/a"), "set": {1}, "name": "caf\udce9"})
    (check,) = json.loads(as_json.render(samples.passing(checks=[odd])))["runs"][0]["checks"]
    assert check["evidence"] == {"path": "/a", "set": [1], "name": "caf?"}


#: Of what Jenkins' junit-10.xsd allows, the part that we use: for each element, the attributes
#: that it needs, those that it may have, and its children.
JENKINS = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped", "properties testcase system-out"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "classname", "failure error system-out"),
    "failure": ("", "type message", ""),
    "error": ("", "type message", ""),
    "system-out": ("", "", ""),
}


@pytest.mark.parametrize(
    "text",
    [*map(as_junit.render, [*REPORTS, unfinished.REPORT]), unfinished.FILES["junit.xml"]],
    ids=["passing", "failing", "no engine", "hostile", "no run", "unfinished"],
)
def test_junit_holds_only_what_jenkins_allows(text):
    root = ElementTree.fromstring(text)
    assert re.fullmatch(r"\d+\.\d{3}", root.attrib["time"])
    for element in root.iter():
        needed, optional, children = (set(each.split()) for each in JENKINS[element.tag])
        assert needed <= set(element.attrib) <= needed | optional
        assert {child.tag for child in element} <= children


def test_junit_has_failed_as_failure_blocked_as_error_and_no_skip():
    root = junit(samples.failing())
    assert counts(root) == [18, 15, 1]
    assert [counts(suite) for suite in root] == [[10, 8, 1], [8, 7, 0]]
    assert [suite.get("skipped") for suite in root] == ["0", "0"]
    assert root.find(".//error").get("message") == "the shell stopped answering"
    assert "fix: add --user 1000" in root.find(".//testcase[@name='non-root']/failure").text


def test_junit_keeps_an_accepted_failure_visible_and_green():
    root = junit(samples.passing())
    assert counts(root) == [9, 0, 0]
    assert "accepted: the agent calls its model" in root.find(".//testcase/system-out").text


@pytest.mark.parametrize(
    "report",
    [
        samples.no_engine(),
        unfinished.REPORT,
        samples.report(Status.BLOCKED, Run(engine="docker", image="a", status=Status.BLOCKED)),
        samples.report(Status.BLOCKED, samples.run(Status.BLOCKED, reason="a worker crashed")),
        samples.report(Status.BLOCKED, samples.run()),
    ],
)
def test_junit_is_never_green_for_a_report_that_is_blocked(report):
    assert counts(junit(report))[1:] == [0, 1]


def test_markdown_gives_the_verdict_first_then_causes_and_what_was_tested():
    text = as_markdown.render(samples.failing())
    assert text.splitlines()[0].endswith("failed")
    parts = ["| `agent:1` | `podman` |", "/fixtures is mounted rw", samples.CORRECTED]
    parts += ["the agent calls its model", "/cache matched nothing", "abab", "4242"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_markdown_fits_a_job_summary_however_much_went_wrong():
    checks = [replace(samples.ROOT, reason=f"{n}{'é' * 9000}", fix=str(n)) for n in range(200)]
    runs = [samples.run(Status.FAILED, checks, notes=("n" * 2000,) * 100)] * 4
    text = as_markdown.render(samples.report(Status.FAILED, *runs))
    assert len(text.encode()) <= as_markdown.LIMIT
    assert "150 more causes" in text
    assert text.endswith("see report.html.\n")


def outside_code(markdown):
    """The document's structure and words, without what it shows as code."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    tokens = [token for block in blocks for token in block.children or [block]]
    return [(t.type, "" if t.type in ("code_inline", "fence") else t.content) for t in tokens]


@seeded(30)
@given(AWKWARD)
@example(samples.HOSTILE)
def test_no_text_changes_the_structure_of_markdown_or_xml(text):
    tame, wild = samples.hostile("x"), samples.hostile(text + "x")
    assert outside_code(as_markdown.render(wild)) == outside_code(as_markdown.render(tame))
    assert [e.tag for e in junit(wild).iter()] == [e.tag for e in junit(tame).iter()]
