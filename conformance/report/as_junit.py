"""junit.xml: a suite for each run. Blocked is an error, and nothing is ever a skip."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from conformance.base.text import one_line, plain
from conformance.model.promises import Status
from conformance.model.results import Check, Report, Run, topic_of
from conformance.report import headline
from conformance.report.findings import unexplained
from conformance.report.tally import Outcome, outcome_of
from conformance.report.wording import facts, labels, place_of, shortened

_TAGS: dict[str, str] = {Outcome.FAILED: "failure", Outcome.BLOCKED: "error"}
_TYPES = {tag: Outcome(outcome).explained for outcome, tag in _TAGS.items()}
_LONGEST = 4000


def render(report: Report) -> str:
    """Gives the text of junit.xml, with a test case for each check."""
    root = Element("testsuites", name="conformance", time=f"{report.seconds:.3f}")
    for label, run in zip(labels(report.runs), report.runs, strict=True):
        root.append(_suite(report, one_line(label), run))
    silent = root.find("*/*/failure") is None and root.find("*/*/error") is None
    if not report.runs or (report.status != Status.PASSED and (report.reason or silent)):
        suite = SubElement(root, "testsuite", name="conformance")
        case = SubElement(suite, "testcase", classname="conformance", name="run")
        _explain(case, "error", report.reason or headline.NOT_A_PASS, ())
    for element in (root, *root):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(key, str(sum(1 for _ in element.iter(tag))))
    # Jenkins' schema allows this count on a suite only.
    for suite in root:
        suite.set("skipped", "0")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(report: Report, label: str, run: Run) -> Element:
    suite = Element("testsuite", name=label)
    properties = SubElement(suite, "properties")
    for name, value in facts(report, run):
        SubElement(properties, "property", name=name.lower(), value=plain(value))
    SubElement(suite, "system-out").text = _verdict(run)
    if reason := unexplained(run):
        case = SubElement(suite, "testcase", classname=label, name="run")
        _explain(case, "error", reason, [("fix", run.fix)])
    suite.extend([_case(label, check) for check in run.checks])
    return suite


def _verdict(run: Run) -> str:
    lines = [f"Verdict: {Outcome(run.status).explained}"]
    for heading, texts in headline.what_is_left([run]).items():
        lines += [f"{heading}:", *(f"- {text}" for text in texts)]
    lines.append(headline.unlisted([run]))
    return "\n".join(one_line(line) for line in lines if line)


def _case(label: str, check: Check) -> Element:
    case = Element("testcase", classname=f"{label}.{topic_of(check)}", name=plain(check.id))
    case.tail = "\n"
    outcome = outcome_of(check)
    if outcome == Outcome.ACCEPTED:
        SubElement(case, "system-out").text = plain(f"{check.reason}\naccepted: {check.accepted}")
    elif outcome != Outcome.PASSED:
        details = [("attempt", check.attempt), ("cause", check.cause)]
        details += [("in", place_of(check)), ("fix", check.fix)]
        _explain(case, _TAGS[outcome], check.reason, details)
    return case


def _explain(case: Element, tag: str, reason: str, details: Iterable[tuple[str, str]]) -> None:
    reason = shortened(reason, _LONGEST)
    lines = [reason, *(f"{label}: {text}" for label, text in details if text)]
    kind = _TYPES[tag]
    SubElement(case, tag, message=one_line(reason), type=kind).text = plain("\n".join(lines))
