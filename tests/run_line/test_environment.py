"""Where each variable comes from, and which one wins."""

import pytest

from conformance.base.errors import BadInput
from conformance.launch.run_line import read_run_line
from conformance.model.launch import Origin, Variable
from tests.run_line.lines import read


def values(launch):
    return {variable.name: variable.value for variable in launch.environment}


def test_an_env_file_saved_on_windows(tmp_path):
    text = '\ufeffA=é b\r\n\r\n  # note\r\n  B="kept" # too\r\nC\r\nD=\r\n'
    (tmp_path / "my env").write_bytes(text.encode())
    assert read("--env-file 'my env'", cwd=tmp_path, environ={"C": "c"}).environment == (
        Variable("A", "é b", Origin.FILE),
        Variable("B", '"kept" # too', Origin.FILE),
        Variable("C", "c", Origin.INHERITED),
        Variable("D", "", Origin.FILE),
    )


def test_a_flag_overrides_a_file_which_overrides_the_host_in_any_order(tmp_path):
    (tmp_path / "env").write_text("A=file\nB=file\n")
    host = dict.fromkeys("ABC", "host")
    launch = read("-e A=flag --env-file env --env-host", cwd=tmp_path, environ=host)
    assert values(launch) == {"A": "flag", "B": "file", "C": "host"}


def test_inheriting_by_prefix_and_by_kind():
    host = {"APP_A": "1", "OTHER": "2", "https_proxy": "p"}
    assert values(read("-e 'APP_*'", environ=host)) == {"APP_A": "1"}
    assert values(read("--http-proxy", environ=host)) == {"https_proxy": "p"}
    assert values(read("--http-proxy=false --env-host=false", environ=host)) == {}


def test_an_assignment_before_the_engine_can_be_inherited(tmp_path):
    words = ["A=1", "docker", "run", "-e", "A", "-e", "B", "agent:test"]
    assert values(read_run_line(words, tmp_path, {"A": "0"})) == {"A": "1", "B": None}


def test_a_prefix_in_podmans_env_file_inherits_each_such_name(tmp_path):
    (tmp_path / "env").write_text("APP_*\n")
    launch = read("--env-file env", engine="podman", cwd=tmp_path, environ={"APP_A": "1", "B": "2"})
    assert values(launch) == {"APP_A": "1"}


def test_a_bad_line_is_named_and_never_shown(tmp_path):
    (tmp_path / "env").write_text("A=1\nexport B=hunter2\n")
    with pytest.raises(BadInput, match="env: line 2: expected NAME") as raised:
        read("--env-file env", cwd=tmp_path)
    assert "hunter2" not in str(raised.value)


def test_a_missing_env_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="gone: cannot be read"):
        read("--env-file gone", cwd=tmp_path)
