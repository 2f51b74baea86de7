"""What each format says at its verdict: what is left, in which order, and what to do next."""

import html
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from conformance.model.promises import Promise, Status
from conformance.report import as_html, as_junit, as_markdown, headline, terminal
from tests.reports import samples

WRITABLE = samples.check("root", Status.FAILED, Promise.READ_ONLY_ROOT, subject="/", fix="close it")
SOCKET = samples.check("socket", Status.FAILED, Promise.NO_HOST_SOCKETS, fix="remove it")


def in_a_terminal(report):
    file = io.StringIO()
    terminal.show(report, None, file)
    return file.getvalue()


def on_the_page(report):
    return html.unescape(re.sub("<[^>]*>", "", as_html.render(report).partition("<body>")[2]))


def in_junit(report):
    return "".join(ElementTree.fromstring(as_junit.render(report)).itertext())


FOR_PEOPLE = [in_a_terminal, as_markdown.render, on_the_page]


def failing(*checks, policy=None, **fields):
    only = samples.run(Status.FAILED, checks, **fields)
    return replace(samples.report(Status.FAILED, only), policy=policy or {})


@pytest.mark.parametrize("shown", [*FOR_PEOPLE, in_junit])
def test_what_is_left_stands_directly_under_the_verdict(shown):
    text = shown(samples.passing(not_measured=("no agent was driven",)))
    verdict = r"(Verdict: passed|accepts failures of 1 promise\.)"
    engines = r"(\W*dockerpassed\W*8 passed, 1 accepted)?"
    left = ["The agent can still", "reach any host on the network", "Not measured", "no agent was"]
    assert re.search(verdict + engines + r"\W*" + r"\W*".join(left), text), text


def test_an_engine_is_named_only_where_the_runs_differ():
    runs = [samples.run(can_still=("a", "b")), samples.run(engine="podman", can_still=("a",))]
    assert headline.what_is_left(runs) == {"The agent can still": ["a", "docker: b"]}


@pytest.mark.parametrize("shown", [*FOR_PEOPLE, in_junit])
def test_a_report_without_the_list_does_not_read_as_an_agent_that_can_do_nothing(shown):
    old, new = samples.run(engine="podman", can_still=()), samples.run()
    assert "is not listed in this report" in shown(samples.report(Status.PASSED, old))
    assert "is not listed in this report" in shown(samples.report(Status.PASSED, old, new))
    assert "is not listed" not in shown(samples.report(Status.PASSED, new))


@pytest.mark.parametrize("shown", FOR_PEOPLE)
def test_what_reaches_the_host_leads_then_hardening_then_what_could_not_be_measured(shown):
    text = shown(failing(samples.UNREAD, WRITABLE, SOCKET))
    parts = ["What reaches the host", "remove it", "Hardening", "close it"]
    parts += ["Blocked: could not be measured", "run it again"]
    places = [text.rindex(part) for part in parts]
    assert places == sorted(places)
    assert "1 finding about what reaches the host, and 1 about hardening." in text


@pytest.mark.parametrize("shown", FOR_PEOPLE)
def test_the_other_profile_is_mentioned(shown):
    assert re.search('profile = "development"`? in the policy would', shown(failing(WRITABLE)))


@pytest.mark.parametrize(
    ("report", "ending"),
    [
        (failing(WRITABLE, samples.NETWORK), "all of these failures."),
        (
            failing(WRITABLE, samples.ROOT),
            "only some of these failures: non-root would still fail.",
        ),
        (failing(samples.ROOT), ""),
        (failing(WRITABLE, SOCKET), ""),
        (failing(WRITABLE, policy={"profile": "development"}), ""),
        (failing(WRITABLE, policy={"require": ["read-only-root"]}), ""),
        (failing(reason="it is privileged"), ""),
        (samples.passing(), ""),
    ],
)
def test_the_other_profile_is_offered_only_for_what_it_would_accept(report, ending):
    assert headline.other_profile(report).partition("would accept ")[2] == ending


@pytest.mark.parametrize("shown", [as_markdown.render, on_the_page])
def test_a_failure_points_to_fix_unless_it_is_a_wrappers(shown):
    assert headline.WHAT_FIX_DOES in shown(failing(SOCKET))
    assert headline.WHAT_FIX_DOES not in shown(failing(SOCKET, form="wrapper"))


@pytest.mark.parametrize("shown", [*FOR_PEOPLE, in_junit])
def test_a_failure_names_its_line_and_blocked_is_explained(shown):
    assert "compose.yaml:12" in shown(failing(replace(SOCKET, file="compose.yaml", line=12)))
    assert "could not be measured" in shown(samples.no_engine())
