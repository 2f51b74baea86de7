"""`conformance explain` shows what was read, with no engine and no secret."""

import json

from tests.harness import conformance

DECOY = "decoy7Hq2xLw9Zr4Tn8Vb1Kc6"


def explain(folder, *arguments):
    return conformance("explain", *arguments, cwd=folder, env={"PATH": "", "MODEL_API_KEY": DECOY})


def test_it_says_what_was_read_and_what_will_differ(tmp_path):
    line = 'podman run --name a -e MODEL_API_KEY -v "$PWD:/src" --privileged --frob a:1'
    result = explain(tmp_path, "--", f"{line} --token {DECOY}")
    assert result.status == 0
    for said in (
        "workspace     /src",
        "MODEL_API_KEY (inherited, secret)",
        "for the test  --name is left out",
        f"/src is a stand-in for {tmp_path}",
        "a launch with --privileged is never started",
        "--frob: this flag is not known",
        "podman is not installed",
    ):
        assert said in result.stdout
    assert DECOY not in result.stdout + result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_sentence_about_a_secret_flag_is_not_taken_for_a_secret(tmp_path):
    result = explain(tmp_path, "--", "podman run --secret login a:1")
    assert "`--secret` is left out" in result.stdout


def test_json_names_the_bind_that_holds_the_working_folder(tmp_path):
    line = 'docker run -v ./a.sock:/run/docker.sock -v "$PWD:$PWD" -w "$PWD" -e MODEL_API_KEY a:1'
    result = explain(tmp_path, "--json", "--", f"{line} $MODEL_API_KEY")
    (launch,) = json.loads(result.stdout)["launches"]
    assert (launch["engine"], launch["workspace"]) == ("docker", str(tmp_path))
    assert launch["environment"] == [
        {"name": "MODEL_API_KEY", "origin": "inherited", "secret": True}
    ]
    assert launch["command"] == ["<secret>"]


def test_each_image_is_explained_on_each_engine(tmp_path):
    result = explain(tmp_path, "--json", "a", "b", "--engine", "docker", "--engine", "podman")
    assert [(e["engine"], e["image"]) for e in json.loads(result.stdout)["launches"]] == [
        (engine, image) for engine in ("docker", "podman") for image in "ab"
    ]


def test_a_wrapper_is_explained(tmp_path):
    assert (
        "read as       jail --strict"
        in explain(tmp_path, "--wrapper", "--", "jail", "--strict").stdout
    )


def test_a_bad_line_is_exit_2(tmp_path):
    result = explain(tmp_path, "--", "docker run a | cat")
    assert result.status == 2
    assert result.stderr.startswith("conformance: the run line: line 1, column 14: ")
