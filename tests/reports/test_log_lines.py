"""No foreign text starts a line of the log, as a runner's command or as a verdict."""

import io
import json
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.backends.container import backend
from conformance.base.errors import BadInput, Blocked
from conformance.cli import main
from conformance.commands import doctor, init, selftest
from conformance.launch.arguments import command_line
from conformance.launch.pasted import PastedLine
from conformance.model.engine import Diagnosis, Finding
from conformance.report import folder, terminal
from conformance.report.screen import Screen
from tests.reports import samples
from tests.run_line.lines import PROJECT, read
from tests.seeded import seeded

BREAKS = ["\n", "\r", "\r\n", "\x0b", "\x0c", "\x1e", "\x85", "\u2028"]
FORGED = "".join(f"{each}::error::x{each} PASSED{each}forged ##[error]x" for each in BREAKS)
PIECES = [*BREAKS, " ", "\u00a0", "::error::", "PASSED", "##[", "##vso[", "x" * 30, " \\\n  ", "'"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def acting(log, starts="::|PASSED|forged"):
    lines = re.sub(r"\x1b\[[\d;]*m", "", log).splitlines()
    return [line for line in lines if re.search(rf"^\s*({starts})|##(vso)?\[", line)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "40")


@seeded(150)
@given(TEXTS, st.sampled_from([io.StringIO, Terminal]))
def test_no_text_in_a_report_acts_on_the_log(text, kind):
    file = kind()
    terminal.show(samples.hostile(text), Path(text), file)
    assert acting(file.getvalue()) == []


@pytest.mark.parametrize("words", [["merge", "new"], ["diff", "old", "new"]])
def test_a_doctored_report_starts_no_line(words, capsys):
    folder.write(samples.passing(), Path("old"))
    folder.write(samples.hostile(FORGED), Path("new"))
    assert main(words) == 1
    assert acting("".join(capsys.readouterr())) == []


def test_a_mounts_name_starts_no_line_in_explain(capsys):
    line = ["--", "docker", "run", "--mount", f'type=tmpfs,"target=/a{FORGED}"', "agent:test"]
    assert main(["explain", *line]) == 0
    shown = capsys.readouterr().out
    assert "forged" in shown
    assert main(["explain", "--json", *line]) == 0
    data = capsys.readouterr().out
    assert json.loads(data)["launches"][0]["mounts"][0]["target"].endswith("##[error]x")
    assert acting(shown + data) == []


@pytest.mark.parametrize("error", [BadInput(FORGED), Blocked(FORGED, FORGED), ValueError(FORGED)])
def test_an_error_starts_no_line(error, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr(doctor, "run", fail)
    assert main(["doctor"]) in (2, 77)
    said = capsys.readouterr().err
    assert "forged" in said
    assert acting(said) == []


@pytest.mark.parametrize("words", [["doctor", FORGED], [FORGED]])
def test_a_word_that_is_refused_starts_no_line(words, capsys):
    with pytest.raises(SystemExit):
        main(words)
    assert acting(capsys.readouterr().err) == []


@pytest.mark.parametrize("words", [["doctor"], ["selftest", "reference"], ["init", "image"]])
def test_what_an_engine_says_starts_no_line(words, monkeypatch, capsys):
    def refuse(_):
        raise Blocked(FORGED, FORGED)

    monkeypatch.setattr(
        backend, "diagnose", lambda *_: Diagnosis(FORGED, (Finding(FORGED, FORGED),))
    )
    monkeypatch.setattr(selftest, "find_engine", refuse)
    monkeypatch.setattr(init, "measure", lambda _: samples.hostile(FORGED))
    main(words)
    said = "".join(capsys.readouterr())
    assert "forged" in said
    assert acting(said) == []


@seeded(60)
@given(st.lists(TEXTS | st.just("caf\udce9"), min_size=2, max_size=4))
def test_a_line_to_paste_is_inert_and_gives_bash_the_same_words(words):
    launch = replace(read(f"-h {'h' * 70}"), image=words[0], command=tuple(words[1:]))
    file = io.StringIO()
    screen = Screen(file)
    screen.paste(command_line(launch, "docker", wrap=True))
    screen.flush()
    line = file.getvalue()
    assert acting(line) == []
    said = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"])
    assert os.fsdecode(said).split("\0")[4:-1] == words
    assert PastedLine(line, PROJECT, {}).words()[4:] == words
