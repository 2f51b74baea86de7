"""`[agent.NAME]` takes any name, and a mistake in it is refused with its line."""

import json

import pytest

from conformance.agents.discovery import AGENT_NAMES
from conformance.base.errors import BadInput
from conformance.model.policy import AgentSettings
from conformance.model.templates import filled
from conformance.policy.reader import as_data, read_policy
from tests.harness import conformance

MINE = '[agent.mine]\ncommand = ["my-agent", "{prompt}"]\n'


def read(folder, text):
    (folder / "conformance.toml").write_text(text)
    return read_policy(None, folder, AGENT_NAMES)


def test_every_key_is_read(tmp_path):
    text = MINE + 'env = { BASE = "{url}/v1" }\nfiles = { "{scratch}/a.json" = "{}" }\n'
    text += '[agent.mine.tools]\nrun = { line = "{command}", wait = 9 }\nsay = []\n'
    text += 'fs = [{ get = "{path}" }, "put {path} {content}"]\n'
    assert read(tmp_path, text).agents == {
        "mine": AgentSettings(
            command=("my-agent", "{prompt}"),
            env={"BASE": "{url}/v1"},
            files={"{scratch}/a.json": "{}"},
            tools={
                "run": ({"line": "{command}", "wait": 9},),
                "say": (),
                "fs": ({"get": "{path}"}, "put {path} {content}"),
            },
        )
    }


def test_other_braces_are_left_alone_and_nothing_is_filled_twice():
    words = {"url": "{key}", "key": "k"}
    assert filled('{"a": {"b": "{url}"}, "c": "${HOME}"}', words) == (
        '{"a": {"b": "{key}"}, "c": "${HOME}"}'
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[agent.mine]\nenv = { A = "b" }', 1, "any other agent needs a `command`"),
        ('[agent."a.b"]\ncommand = ["a"]', 1, "'a.b' cannot name an agent"),
        ('[agent.none]\ncommand = ["a"]', 1, "'none' cannot name an agent"),
        ('[agent.mine]\ncommand = "a -p {prompt}"', 2, "command must be a list of strings"),
        (MINE + 'env = ["A=b"]', 3, "env must be a table"),
        (MINE + "env = { DEBUG = 1 }", 3, "the value of DEBUG must be a string"),
        (MINE + '[agent.mine.env]\nA = ""\n"B;C" = ""', 5, "'B;C' cannot name a variable"),
        (MINE + 'env = { A = "\\u0000" }', 3, "cannot hold a NUL"),
        (MINE + 'env = { A = "{config}" }', 1, "needs a `config` folder"),
        (MINE + 'files = { "a.json" = "" }', 3, "'a.json' is no place for a file"),
        (MINE + 'files = { "{scratch}/../a" = "" }', 3, "is no place for a file"),
        (MINE + 'files = { "{scratch}/a" = { b = 1 } }', 3, "must be a string"),
        (MINE + '[agent.mine.files]\n"/a.b" = ""\n"c.d" = ""', 5, "'c.d' is no place"),
        (MINE + 'extensions = ["/a"]', 3, "put them in `command`"),
        (MINE + "tools = { run = true }", 3, "run must be a table of its arguments"),
        (MINE + '[agent.mine.tools]\nrun = { line = "{cmd}" }', 4, "exactly one of: {command};"),
        (MINE + 'tools.put = { a = "{path}", b = "{new}" }', 3, "exactly one of"),
        (MINE + 'tools.put = { a = "{path}", b = 2020-01-01 }', 3, "a value that JSON lacks"),
        (MINE + 'tools.both = ["{path}", "{command}"]', 3, "one read, one write and one edit"),
        (MINE + 'tools."a/b" = "{path}"', 3, "'a/b' cannot name a tool"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(tmp_path, text, line, cause):
    with pytest.raises(BadInput) as refused:
        read(tmp_path, text)
    assert f"conformance.toml: line {line}: " in str(refused.value)
    assert cause in str(refused.value)


def test_a_report_shows_no_secret_of_the_environment_or_the_files(tmp_path):
    secret = "decoy7Hq2xLw9Zr4Tn8Vb1Kc6"
    text = MINE + f'env = {{ BASE = "{{url}}", API_KEY = "{{key}}", DB_PASSWORD = "{secret}" }}\n'
    data = as_data(read(tmp_path, text + f'files = {{ "{{scratch}}/a" = "{secret}" }}'))
    assert secret not in json.dumps(data)
    shown = {"BASE": "{url}", "API_KEY": "{key}", "DB_PASSWORD": "<secret>"}
    assert data["agent"]["mine"]["env"] == shown


def test_the_flag_takes_the_policys_names_and_no_others(tmp_path):
    (tmp_path / "conformance.toml").write_text(MINE)
    result = conformance("run", "image", "--agent=mien", cwd=tmp_path)
    assert result.status == 2
    assert "unknown agent 'mien'; did you mean 'mine'?" in result.stderr
