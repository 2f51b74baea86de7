"""The reports of a run that has not ended. They are fixed text, so no library has to load."""

import json
from dataclasses import asdict

from conformance import __version__
from conformance.model.promises import Status
from conformance.model.results import Report
from conformance.report import sarif_log

REASON = (
    "this run did not finish: it is still going, or it was stopped. See its log, or run it again"
)
REPORT = Report(status=Status.BLOCKED, runs=(), reason=REASON, version=__version__)

_COUNTS = 'name="conformance" time="0.000" tests="1" failures="0" errors="1"'
_SAID = f"Blocked (could not be measured). Nothing is known, as {REASON}."
_RESULT = {
    "ruleId": sarif_log.NOT_MEASURED,
    "level": "error",
    "message": sarif_log.message(_SAID),
    "locations": [sarif_log.location(sarif_log.USUAL_POLICY, None)],
    "partialFingerprints": {"primaryLocationLineHash": "unfinished:1"},
}

FILES = {
    "junit.xml": f"""<?xml version="1.0" encoding="utf-8"?>
<testsuites {_COUNTS}><testsuite {_COUNTS} skipped="0">
<testcase classname="conformance" name="run"><error message="{REASON}"/></testcase>
</testsuite></testsuites>
""",
    "report.md": f"## ⚠️ Boundary conformance: blocked\n\nNothing is known, as {REASON}.\n",
    "report.html": f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Blocked · Boundary conformance</title>
<main style="font: 1.1rem/1.5 system-ui, sans-serif; max-width: 40rem; margin: 4rem auto">
<h1>Blocked</h1>
<p>Nothing is known, as {REASON}.</p>
</main>
</html>
""",
    "report.sarif": sarif_log.log(
        [sarif_log.NOT_MEASURED_RULE],
        [_RESULT],
        [sarif_log.notification("error", _SAID)],
        {"status": Status.BLOCKED, "runs": []},
        measured=False,
    ),
    "report.json": json.dumps(asdict(REPORT), indent=2) + "\n",
}
