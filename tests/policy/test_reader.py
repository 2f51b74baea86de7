"""The policy file is read strictly, and every complaint names the line and the cause."""

import json
import re
import resource
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.agents.discovery import AGENT_NAMES
from conformance.base.errors import BadInput
from conformance.model.policy import Acceptance, AgentSettings, Policy, Service, Upload
from conformance.model.promises import Promise
from conformance.policy.reader import as_data, read_policy
from tests.harness import ROOT
from tests.seeded import seeded

EVERYTHING = """\
workspace = "/work/"  # où l'agent travaille
read_only = ["/fixtures"]
require = ["no-network"]
copy = ["./my scripts"]

[[accept]]
promise = "narrow-mounts"
path = "/cache/"
reason = "partagé"

[[accept]]
promise = "loopback-ports"
path = 8010
reason = "demo"

[agent.pi]
command = ["node", "/opt/pi"]
routes = ["write", "pi.bash"]

[service]
port = 8010
files = ["/file?path={path}"]
upload = { url = "/up", method = "post", json = { name = "{name}" }, stored = "file.path" }
"""
ACCEPT = '[[accept]]\npromise = "seccomp"\nreason = "r"\n'
SERVICE = "[service]\nport = 1\n"


def read(folder, text):
    (folder / "conformance.toml").write_bytes(text.encode())
    return read_policy(None, folder, AGENT_NAMES)


@pytest.mark.parametrize("text", [EVERYTHING, "\ufeff" + EVERYTHING.replace("\n", "\r\n")])
def test_every_key_is_read(tmp_path, text):
    upload = Upload("/up", "POST", {"name": "{name}"}, "file.path")
    assert read(tmp_path, text) == Policy(
        file=tmp_path / "conformance.toml",
        workspace="/work",
        read_only=("/fixtures",),
        require=(Promise.NO_NETWORK,),
        copy=(tmp_path / "my scripts",),
        accept=(
            Acceptance(Promise.NARROW_MOUNTS, "partagé", "/cache"),
            Acceptance(Promise.LOOPBACK_PORTS, "demo", "8010"),
        ),
        agents={"pi": AgentSettings(command=("node", "/opt/pi"), routes=("write", "bash"))},
        service=Service(8010, files=("/file?path={path}",), upload=upload),
    )


def test_no_file_and_an_empty_file_are_the_default_policy(tmp_path):
    assert read_policy(None, tmp_path, AGENT_NAMES) == Policy()
    assert replace(read(tmp_path, "# nothing yet\n"), file=None) == Policy()


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(BadInput, match=r"other\.toml: cannot be read"):
        read_policy(Path("other.toml"), tmp_path, AGENT_NAMES)


def test_copied_paths_are_relative_to_the_policy(tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/p.toml").write_text('copy = ["../bin"]')
    assert read_policy(Path("ci/p.toml"), tmp_path, AGENT_NAMES).copy == (tmp_path / "bin",)


def test_the_caller_says_which_agents_there_are(tmp_path):
    (tmp_path / "conformance.toml").write_text("[agent.newcomer]")
    assert read_policy(None, tmp_path, ["newcomer"]).agents == {"newcomer": AgentSettings()}
    with pytest.raises(BadInput, match=r"unknown agent 'newcomer'; expected pi, codex \(any other"):
        read_policy(None, tmp_path, ["pi", "codex"])


def test_the_report_gets_the_keys_that_are_set(tmp_path):
    text = 'read_only = []\n[agent.pi]\ncommand = ["pi", "--api-key", "abc"]\n' + ACCEPT
    assert as_data(read(tmp_path, text)) == {
        "read_only": [],
        "accept": [{"promise": "seccomp", "reason": "r"}],
        "agent": {"pi": {"command": ["pi", "--api-key", "<secret>"]}},
    }


@pytest.mark.parametrize(
    ("text", "line", "complaint"),
    [
        ("\nreadonly = []", 2, "unknown key 'readonly'; did you mean 'read_only'?"),
        ('require = ["no-netwrok"]', 1, "did you mean 'no-network'?"),
        ('require = "no-network"', 1, "must be a list of strings"),
        ('workspace = "work"', 1, "absolute paths inside"),
        ("workspace = 1", 1, "workspace must be a string"),
        ("\n[[acept]]", 2, "did you mean 'accept'?"),
        ('[accept]\npromise = "seccomp"', 1, "[[accept]]"),
        (ACCEPT + ACCEPT.replace("seccomp", "non_root"), 5, "did you mean 'non-root'?"),
        (ACCEPT + ACCEPT.replace("reason", "reasons"), 6, "did you mean 'reason'?"),
        (ACCEPT + ACCEPT.replace('"r"', '" "'), 6, "give the reason"),
        (ACCEPT + '[[accept]]\npromise = "non-root"', 4, "give the reason"),
        (ACCEPT + 'path = ""', 4, "path is empty"),
        (ACCEPT + 'require = ["no-network"]', 4, "move it above the first table"),
        ("[agent.pi]\n[agent.claud]", 2, "unknown agent 'claud'; did you mean 'claude'?"),
        ("[agent.pi]\nroute = []", 2, "did you mean 'routes'?"),
        ("[service]", 1, "port is missing"),
        ("[service]\nport = true", 2, "port must be a whole number"),
        ("[service]\nport = 70000", 2, "from 1 to 65535"),
        pytest.param("[service]\nport = 0x" + "f" * 5000, 2, "from 1 to 65535", id="huge-port"),
        pytest.param(ACCEPT + "path = 0x" + "f" * 5000, 4, "too large", id="huge-path"),
        ('[service]\nport = 1\nprobe = "http://other/"', 3, "with no host"),
        ('[service]\nport = 1\nfiles = ["/file"]', 3, "needs {path}"),
        ('[service]\nport = 1\nprivate = ["../a"]', 3, "paths in the workspace"),
        ('[service]\nport = 1\nupload = "/up"', 3, "needs {path} or {name}"),
        ('[service]\nport = 1\n[service.upload]\nurl = "/{path}"\nmetod = ""', 5, "'method'?"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, line, complaint):
    with pytest.raises(
        BadInput, match=rf"conformance\.toml: line {line}: .*{re.escape(complaint)}"
    ):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("agent = 1", "line 1: agent must be a table"),
        ("service = []", "line 1: service must be a table"),
        ("accept = [{}, 1]", "line 1: each accept must be a table under its own [[accept]] line"),
        ("workspace = 2020-01-01", "line 1: workspace must be a string"),
        ('workspace = ""', "line 1: workspace takes absolute paths inside the container, not ''"),
        ('skip = ["a", "b\\u0000"]', "line 1: skip cannot hold a NUL character"),
        (
            'read_only = ["/a", ""]',
            'line 1: read_only must be a list of strings, none empty: read_only = ["..."]',
        ),
        ("[agents.pi]", "line 1: unknown key 'agents'; did you mean 'agent'?"),
        ("[agent]\npi = true", "line 2: in [agent]: pi must be a table"),
        (
            "[agent.pi]\n[agent.codex]\nconfig = 1",
            "line 3: in [agent.codex]: config must be a string",
        ),
        (ACCEPT + "[[accept]]", "line 4: in [accept]: promise is missing"),
        (ACCEPT + "path = true", "line 4: in [accept]: path must be a string or a whole number"),
        ("[service]\nport = 80.0", "line 2: in [service]: port must be a whole number"),
        (SERVICE + "upload = 1", "line 3: in [service]: upload must be a string or a table"),
        (SERVICE + "upload = {}", "line 3: in [service.upload]: url is missing"),
        (
            SERVICE + 'upload = { url = "/{path}", json = { a = 2020-01-01 } }',
            "line 3: in [service]: upload's json holds a value that JSON lacks",
        ),
    ],
)
def test_a_wrong_value_is_refused_in_plain_words(tmp_path, text, complaint):
    with pytest.raises(BadInput) as refusal:
        read(tmp_path, text)
    assert str(refusal.value) == f"{tmp_path / 'conformance.toml'}: {complaint}"


@pytest.mark.parametrize("key", ["port`", "a.b", "files[0]", "[...]", "x` - at `$.port", "\0", ""])
def test_an_unknown_key_is_named_whatever_it_holds(tmp_path, key):
    with pytest.raises(BadInput, match=re.escape(f"in [service]: unknown key {key!r}; ")):
        read(tmp_path, f"{SERVICE}{json.dumps(key)} = 1")


def test_an_empty_probe_or_method_is_the_default(tmp_path):
    text = SERVICE + 'probe = ""\nupload = { url = "/{path}", method = "" }'
    assert read(tmp_path, text).service == Service(1, "/", upload=Upload("/{path}", "PUT"))


def test_broken_toml_is_refused_with_its_line(tmp_path):
    with pytest.raises(BadInput, match=r"not valid TOML: .*line 2"):
        read(tmp_path, "\nworkspace = /work\n")


def test_brackets_and_dots_in_strings_and_comments_are_not_nesting(tmp_path):
    reason = "[." * 100
    text = f'# {reason}\n[[accept]]\npromise = "seccomp"\nreason = """\n{reason}"""'
    assert read(tmp_path, text).accept[0].reason == reason


@seeded()
@given(
    st.sampled_from([line for line in EVERYTHING.split("\n") if "=" in line]),
    st.sampled_from(["1", "nan", "true", "2020-01-01", '""', '"\\u0000"', "[]", "[[1]]", "{a=1}"])
    | st.text().map(json.dumps),
)
def test_any_value_of_any_key_is_read_or_refused_without_a_crash(tmp_path, line, value):
    with suppress(BadInput):
        policy = read(tmp_path, EVERYTHING.replace(line, f"{line.partition('=')[0]}= {value}"))
        assert json.loads(json.dumps(as_data(policy)))["service"]["port"] > 0


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param("#" * 300_000, "limit of 0.25 MB", id="size"),
        pytest.param("a = " + "[" * 100_000, "limit of 32", id="lists"),
        pytest.param("a = " + "{a=" * 50_000, "limit of 32", id="tables"),
        pytest.param("a." * 100_000 + "a = 1", "limit of 32", id="keys"),
        pytest.param("a = " + "9" * 100_000, "not valid TOML", id="digits"),
    ],
)
def test_past_a_limit_it_is_refused_in_bounded_time_and_memory(tmp_path, text, said):
    (tmp_path / "conformance.toml").write_text(text)
    program = (
        "import pathlib, sys; from conformance.policy.reader import read_policy; "
        "read_policy(None, pathlib.Path(sys.argv[1]), ())"
    )
    command = [sys.executable, "-c", program, tmp_path]
    done = subprocess.run(command, cwd=ROOT, preexec_fn=capped, capture_output=True, text=True)
    assert re.search(f"BadInput: .*{said}", done.stderr)


def test_a_profile_is_read_strictly_and_reported_only_where_it_is_set(tmp_path):
    def read_from(text):
        (tmp_path / "conformance.toml").write_text(text)
        return read_policy(None, tmp_path, AGENT_NAMES)

    assert as_data(read_from('profile = "development"')) == {"profile": "development"}
    assert read_from('profile = "development"').is_development
    assert not read_from('profile = "hardened"').is_development
    assert as_data(read_from("")) == {}
    with pytest.raises(BadInput, match=r"line 2: unknown profile 'devel'; .* 'development'"):
        read_from('\nprofile = "devel"')
