"""report.html in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from conformance.model.promises import Promise, Status
from conformance.model.results import MountView
from conformance.report import as_html, boundary, manual
from tests.reports import samples

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

# The lowest WCAG contrast between any text and the nearest plain background behind it.
CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
    .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = e => getComputedStyle(e).backgroundColor.startsWith("rgba")
    ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
  return Math.min(...[...document.body.querySelectorAll("*")]
    .filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
    .map(e => light(getComputedStyle(e).color) / light(behind(e)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH: run the tests with scripts/test"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET, chromium_sandbox=os.geteuid() != 0, timeout=180_000
        )


@pytest.fixture
def visit(browser, tmp_path):
    # Without the page's own policy, so that escaping alone has to keep text inert.
    context = browser.new_context(offline=True, bypass_csp=True)
    context.set_default_timeout(120_000)
    page, asked = context.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    file = tmp_path / "report.html"

    def visit(report):
        file.write_text(as_html.render(report), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    assert set(asked) == {file.as_uri()}


def test_the_page_tells_the_story_in_order_and_in_words(visit):
    page = visit(samples.failing())
    assert page.locator("h1").inner_text() == "Failed"
    order = page.eval_on_selector_all("section", "all => all.map(section => section.id)")
    assert " ".join(order) == (
        "findings next corrected grid boundary accepted stale tested agents differences notes "
        "manual"
    )
    row = page.locator("#grid tr", has_text="pi.write")
    assert row.locator("td").all_inner_texts() == ["1 failed", "1 failed"]
    assert "-v ./fixtures:/fixtures:ro" in page.locator("#finding-1").inner_text()
    assert page.locator(".paste").inner_text() == samples.CORRECTED
    crossed = page.locator("#boundary .crossed").inner_text()
    assert all(word in crossed for word in ("./fixtures", "crossed", "read-only-mounts failed"))
    targets = "all => all.map(a => document.querySelector(a.getAttribute('href'))?.id)"
    assert all(page.eval_on_selector_all("a[href^='#']", targets))
    about = page.locator("#about-non-root").inner_text()
    assert manual.section(Promise.NON_ROOT).why.replace("`", "") in about
    tested = page.locator("#tested").inner_text()
    assert all(fact in tested for fact in ("abab", "cdcd", "27.1.0 rootless", "6.1.0", "4242"))

    page = visit(samples.passing())
    assert page.locator("h1").inner_text() == "Passed"
    assert page.locator(".failed, .crossed").count() == 0
    assert "apt-get install podman" in visit(samples.no_engine()).locator("main").inner_text()


def test_the_keyboard_reaches_a_failures_evidence(visit):
    page = visit(samples.failing())
    assert not page.locator("#finding-1 pre").first.is_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("#finding-1:focus")
    page.keyboard.press("Tab")
    assert page.locator(":focus").get_attribute("href") == "#about-read-only-mounts"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("#finding-1 details[open]")
    assert '"control": "landed"' in page.locator("#finding-1 pre").first.inner_text()


def test_it_reads_well_in_light_and_dark_and_fits_a_phone(visit):
    page = visit(samples.failing())
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(CONTRAST) >= 4.5
    assert len(backgrounds) == 2
    page.set_viewport_size({"width": 360, "height": 700})
    for report in (samples.failing(), samples.hostile("w" * 300)):
        assert visit(report).evaluate("document.documentElement.scrollWidth") <= 360


def test_hostile_text_stays_text(visit):
    tags = "[...document.querySelectorAll('*')].map(e => [e.tagName, e.getAttributeNames()])"
    tame = visit(samples.hostile("x")).evaluate(tags)
    page = visit(samples.hostile())
    assert page.evaluate(tags) == tame
    text = page.locator("body").inner_text()
    assert "<script>document.title='owned'</script>" in text
    assert "{{ 7*7 }}" in text
    assert "\u202e" not in text


def test_a_failure_is_drawn_at_the_deepest_mount_that_holds_it():
    targets = ("/data", "/data/keys", "/database")
    mounts = [
        MountView(target="/", kind="root"),
        *(MountView(target=t, kind="bind") for t in targets),
    ]
    checks = [
        samples.check("a", Status.FAILED, Promise.NARROW_MOUNTS, subject="/data/keys/id"),
        samples.check("b", Status.FAILED, Promise.WORKSPACE_WRITABLE, subject="/database"),
        samples.check("c", Status.FAILED, Promise.NO_NETWORK, subject="eth0"),
        samples.check("d", Status.FAILED, Promise.NARROW_MOUNTS, subject="/data", accepted="ours"),
    ]
    parts = boundary.parts(samples.run(Status.FAILED, checks, mounts=tuple(mounts)))
    assert [(p.mount.target, p.crossed, p.failed) for p in parts] == [
        ("/data", False, ()),
        ("/data/keys", True, ("narrow-mounts",)),
        ("/database", False, ("workspace-writable",)),
        ("/", False, ()),
    ]
