"""The release's flags, exit statuses, Action, API and plugin may be added to, and not changed."""

import json
import subprocess
import sys

import pytest

from conformance import api, cli
from conformance.images import ensure_base
from tests.harness import ROOT, conformance, environment
from tests.release import surface
from tests.release.released import FOLDER, lost, stored

RELEASED = stored("surface.json")


@pytest.mark.parametrize("flag", RELEASED["flags"])
def test_a_flag_before_any_command_is_accepted(flag, tmp_path):
    assert conformance(flag, cwd=tmp_path).status == 0


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_accepts_every_flag_and_choice(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        cli.main([command, "--help"])
    assert stop.value.code == 0

    old, parser = RELEASED["commands"][command], surface.parser_of(command)
    new = surface.arguments(parser)
    needed = ["1" for name in old if name.startswith("positional") and old[name]["nargs"] is None]
    for name, was in old.items():
        assert name in new
        # A flag may gain choices, and may become repeatable.
        kept = {"choices": was["choices"]} | ({} if was["repeatable"] else {"repeatable": False})
        assert lost(was, new[name] | kept, name) == []
        if name.startswith("--") and name != "--help":
            values = [[]] if was["nargs"] == 0 else [[each] for each in was["choices"] or ["1"]]
            for value in values:
                parser.parse_intermixed_args([*needed, name, *value])
    parser.parse_intermixed_args(needed)


def test_the_exit_statuses_keep_their_meanings(tmp_path):
    report = stored("report.json")
    (run,) = report["runs"]
    run["checks"] = [check for check in run["checks"] if check["status"] == "passed"]
    report["status"] = run["status"] = "passed"
    (tmp_path / "passed.json").write_text(json.dumps(report))
    given = {
        "passed": ["passed.json"],
        "failed": [FOLDER / "report.json"],
        "blocked": ["passed.json", "--engine=podman"],
        "bad input": ["missing.json"],
    }
    now = {name: conformance("merge", *words, cwd=tmp_path).status for name, words in given.items()}
    assert now == RELEASED["exit_statuses"]


def test_the_action_keeps_its_inputs_and_outputs_and_requires_no_new_one():
    old, new = RELEASED["action"], surface.action(ROOT)
    assert lost(old["inputs"], new["inputs"]) == []
    assert set(old["outputs"]) <= set(new["outputs"])
    added = new["inputs"].keys() - old["inputs"].keys()
    assert [name for name in added if new["inputs"][name]["required"]] == []


def assert_takes_the_same_calls(old, new):
    assert new[: len(old)] == old
    for added in new[len(old) :]:
        assert "default" in added or added["kind"].startswith("VAR_"), added


def assert_offers_as_much(old, new):
    if "parameters" in old:
        assert_takes_the_same_calls(old["parameters"], new["parameters"])
    for kind in ("methods", "properties", "bases", "members", "fields"):
        assert set(old.get(kind, ())) - set(new.get(kind, ())) == set(), kind
    assert lost(old.get("members", {}), new.get("members", {})) == []
    for name, parameters in old.get("methods", {}).items():
        assert_takes_the_same_calls(parameters, new["methods"][name])
    for name, held in old.get("fields", {}).items():
        assert_offers_as_much(held, new["fields"][name])


@pytest.mark.parametrize("name", RELEASED["api"])
def test_an_api_name_keeps_its_parameters_fields_and_members(name):
    assert name in api.__all__
    assert_offers_as_much(RELEASED["api"][name], surface.describe(getattr(api, name)))


def test_the_apis_objects_keep_their_attributes(docker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with api.open_sandbox(ensure_base(docker), "--engine=docker") as sandbox:
        made = {"Sandbox": sandbox, "Blocked": api.Blocked(reason="a reason", fix="a fix")}
        for name, attributes in RELEASED["instance_attributes"].items():
            assert [each for each in attributes if not hasattr(made[name], each)] == []


def test_the_plugin_keeps_its_option_setting_marker_and_fixtures(tmp_path):
    plugin = RELEASED["plugin"]
    settings = "".join(f"{key} = image\n" for key in plugin["ini_keys"])
    (tmp_path / "pytest.ini").write_text(f"[pytest]\n{settings}")
    marks = "".join(f"@pytest.mark.{name}('image')\n" for name in plugin["markers"])
    test = f"def test_it({', '.join(plugin['fixtures'])}): pass\n"
    (tmp_path / "test_it.py").write_text(f"import pytest\n{marks}{test}")
    # --setup-plan finds each fixture and starts none.
    words = ["--setup-plan", "--strict-config", "--strict-markers", "-p", "no:cacheprovider"]
    words += [f"{option}=image" for option in plugin["options"]]
    command = [sys.executable, "-m", "pytest", *words]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
