"""The picture of the network shows the allowed destinations, and then what else was reached."""

from conformance.model.promises import Promise, Status
from conformance.model.results import Check, Report, Run
from conformance.report import as_html, boundary

HOSTILE = "<b>x</b>.example:443"


def check(subject, status, **more):
    return Check(
        id=subject, promise=Promise.EGRESS_ALLOW_LIST, status=status, subject=subject, **more
    )


RUN = Run(
    engine="docker",
    image="image",
    status=Status.FAILED,
    checks=(
        check(HOSTILE, Status.FAILED, reason="it is open"),
        check(HOSTILE, Status.FAILED, reason="it is open", route="pi.bash"),
        check("", Status.PASSED),
        check("a.example:443", Status.PASSED, evidence={"allowed": "a.example:443"}),
        check("b.example:443", Status.BLOCKED, evidence={"allowed": "b.example:443"}),
    ),
)


def test_each_destination_and_each_leak_is_drawn_once():
    (ways,) = boundary.network_pictures([RUN])
    assert [(way.place, way.outcome) for way in ways] == [
        ("a.example:443", "passed"),
        ("b.example:443", "blocked"),
        (HOSTILE, "failed"),
    ]


def test_the_page_draws_them_as_text():
    page = as_html.render(Report(status=Status.FAILED, runs=(RUN,)))
    picture = page.partition('<figure class="card network">')[2].partition("</figure>")[0]
    assert all(f"<span>{word}</span>" in picture for word in ("allowed", "not reached", "crossed"))
    assert "&lt;b&gt;x" in picture
    assert HOSTILE not in page
