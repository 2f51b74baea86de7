"""What a verdict says nothing of is shown wherever a person reads the verdict."""

from pathlib import Path

from conformance.cli import main
from conformance.report import folder
from conformance.report.reader import read_report
from tests.reports import samples

SENTENCES = tuple(f"./data-{number} is skipped by the policy" for number in range(12))


def test_every_sentence_survives_a_merge_and_is_shown_with_its_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder.write(samples.passing(not_measured=SENTENCES), Path("docker"))
    folder.write(samples.passing("podman"), Path("podman"))
    assert main(["merge", "docker", "podman"]) == 0
    assert [run.not_measured for run in read_report("reports").runs] == [SENTENCES, ()]
    shown = capsys.readouterr().out
    assert all(f"\n  - docker: {sentence}\n" in shown for sentence in SENTENCES)
    for name in ("report.md", "report.html"):
        section = Path("reports", name).read_text().partition("Not measured")[2]
        assert all(f"docker: {sentence}" in section for sentence in SENTENCES)


def test_a_run_that_measured_everything_has_no_such_section(tmp_path):
    folder.write(samples.passing(), tmp_path)
    for name in ("report.md", "report.html"):
        assert "Not measured" not in (tmp_path / name).read_text()
