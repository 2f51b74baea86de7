"""Images are built or pulled only when that is asked for."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pytest

from conformance.backends.container.building import obtain_image
from conformance.backends.container.engine import Engine, EngineRefused
from conformance.base.errors import BadInput, Blocked
from conformance.images import ensure_base
from conformance.model.launch import Build, Form, Launch, Variable
from tests.launch_files.projects import SECRET, write


@dataclass(frozen=True)
class Recorder(Engine):
    """Stands in for an engine, since no test may reach a registry."""

    refusal: str = ""
    calls: list = field(default_factory=list)

    def run(self, *arguments, timeout=60):
        self.calls.append(arguments)
        if self.refusal:
            raise EngineRefused(self.refusal, "")
        return '[{"Id": "abc"}]'


@pytest.mark.parametrize("form", [Form.REFERENCE, Form.RUN_LINE, Form.COMPOSE, Form.DEVCONTAINER])
@pytest.mark.parametrize(("pull", "commands"), [(False, ["image"]), (True, ["pull", "image"])])
def test_pulling(tmp_path, form, pull, commands):
    engine = Recorder("docker")
    image = obtain_image(engine, Launch("agent:1", form, tmp_path), build=False, pull=pull)
    assert [(call[0], call[-1]) for call in engine.calls] == [(c, "agent:1") for c in commands]
    assert image.id == "sha256:abc"


def test_with_both_a_build_pulls_its_bases(tmp_path):
    engine = Recorder("docker")
    launch = Launch("a", Form.RUN_LINE, write(tmp_path, {"Dockerfile": ""}))
    obtain_image(engine, launch, build=True, pull=True)
    assert [call[0] for call in engine.calls] == ["build", "image"]
    assert "--pull" in engine.calls[0]


def test_a_failed_pull_never_falls_back_on_a_local_image(tmp_path):
    engine = Recorder("docker", refusal="denied")
    with pytest.raises(Blocked, match="denied"):
        obtain_image(engine, Launch("a", Form.RUN_LINE, tmp_path), build=False, pull=True)
    assert len(engine.calls) == 1


@pytest.mark.parametrize(
    ("form", "files", "said"),
    [(Form.REFERENCE, {}, "no Containerfile"), (Form.COMPOSE, {"Dockerfile": ""}, "no `build`")],
)
def test_nothing_to_build(tmp_path, form, files, said):
    launch = Launch("a", form, write(tmp_path, files))
    with pytest.raises(BadInput, match=said):
        obtain_image(Recorder("docker"), launch, build=True, pull=False)


def test_a_build_that_fails_or_cannot_be_made_is_blocked(tmp_path):
    recipe = Build(tmp_path, tmp_path, (Variable("TOKEN", SECRET),), inline="FROM scratch")
    launch = Launch("a", Form.COMPOSE, tmp_path, build=recipe)
    engine = Recorder("docker", refusal=f"login {SECRET} failed")
    with pytest.raises(Blocked, match=r"login \$TOKEN failed"):
        obtain_image(engine, launch, build=True, pull=False)
    launch = replace(launch, build=replace(recipe, unsupported=("build.ssh",)))
    with pytest.raises(Blocked, match=r"built with build\.ssh"):
        obtain_image(engine, launch, build=True, pull=False)


def test_a_real_build_takes_its_arguments_and_target(engine, tmp_path):
    name = f"localhost/conformance-test-build:{secrets.token_hex(6)}"
    text = f"FROM {ensure_base(engine)} AS dev\nARG WHO\nLABEL who=$WHO\nFROM dev\nLABEL who=late\n"
    recipe = Build(tmp_path, tmp_path, (Variable("WHO", name),), "dev", inline=text)
    launch = Launch(name, Form.COMPOSE, tmp_path, build=recipe)
    with pytest.raises(Blocked, match="has no image"):
        obtain_image(engine, launch, build=False, pull=False)
    try:
        assert obtain_image(engine, launch, build=True, pull=False).labels["who"] == name
    finally:
        with suppress(Blocked):
            engine.run("rmi", "--no-prune", name)
