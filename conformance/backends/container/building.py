"""Gets a launch's image. Nothing is built or pulled unless that is asked for."""

import tempfile
from pathlib import Path

from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.image import Image, inspect_image
from conformance.base.errors import BadInput, Blocked
from conformance.model.launch import Build, Form, Launch

_BUILD_FILES = ("Containerfile", "Dockerfile")
_BUILT_FROM_THE_FOLDER = (Form.REFERENCE, Form.RUN_LINE)
_AN_HOUR = 3600


def obtain_image(engine: Engine, launch: Launch, *, build: bool, pull: bool) -> Image:
    """Inspects the launch's image, after building or pulling it if that is asked for.

    With both, what can be built is built on freshly pulled bases, and the rest is pulled.
    """
    recipe = _recipe(launch) if build else None
    if recipe is not None:
        for place, (name, each) in enumerate((*recipe.earlier, (launch.image, recipe))):
            # A later one may be built on an earlier one, which no registry has.
            _build(engine, name, each, pull and place == 0)
    elif pull:
        _pull(engine, launch.image)
    elif build:
        raise BadInput(f"--build: nothing to build for {launch.image}: {_no_recipe(launch)}")
    return inspect_image(engine, launch.image)


def _recipe(launch: Launch) -> Build | None:
    if launch.form not in _BUILT_FROM_THE_FOLDER:
        return launch.build
    files = (launch.project / name for name in _BUILD_FILES)
    return launch.build or next((Build(launch.project, f) for f in files if f.is_file()), None)


def _no_recipe(launch: Launch) -> str:
    if launch.form not in _BUILT_FROM_THE_FOLDER:
        return f"{launch.origin} gives it no `build`"
    return f"{launch.project} has no Containerfile or Dockerfile"


def _pull(engine: Engine, name: str) -> None:
    try:
        engine.run("pull", "--quiet", "--", name, timeout=_AN_HOUR)
    except EngineRefused as error:
        fix = f"check the name {name} and your login, or leave out --pull to test a local image"
        raise Blocked(error.reason, fix) from None


def _build(engine: Engine, name: str, recipe: Build, pull: bool) -> None:
    if recipe.unsupported:
        raise Blocked(
            f"{name} is built with {', '.join(recipe.unsupported)}, which --build does not pass on",
            "build it as you usually do, then run again without --build",
        )
    if not recipe.context.is_dir():
        raise BadInput(f"--build: the build context {recipe.context} is not a folder")
    with tempfile.TemporaryDirectory(prefix="conformance-build-") as scratch:
        file = _build_file(recipe, Path(scratch))
        options = [f"--tag={name}", f"--file={file}", *_options(engine, recipe, pull)]
        try:
            engine.run("build", *options, str(recipe.context), timeout=_AN_HOUR)
        except EngineRefused as error:
            fix = f"run `{engine.name} build` in {recipe.context} to see the whole log"
            raise Blocked(_without_arguments(error.reason, recipe), fix) from None


def _build_file(recipe: Build, scratch: Path) -> Path:
    if recipe.inline is not None:
        (scratch / "Dockerfile").write_text(recipe.inline, encoding="utf-8")
        return scratch / "Dockerfile"
    if not recipe.file.is_file():
        raise BadInput(f"--build: {recipe.file} is not there")
    return recipe.file


def _options(engine: Engine, recipe: Build, pull: bool) -> list[str]:
    options = ["--force-rm", *(engine.dialect.build_pulling if pull else engine.dialect.build)]
    if recipe.target:
        options.append(f"--target={recipe.target}")
    options += [f"--build-arg={a.name}={a.value}" for a in recipe.arguments if a.value is not None]
    return options + [f.name if f.value is None else f"{f.name}={f.value}" for f in recipe.flags]


def _without_arguments(log: str, recipe: Build) -> str:
    """A failed step is quoted with its arguments filled in, and any of them may be a secret."""
    for argument in sorted(recipe.arguments, key=lambda a: -len(a.value or "")):
        if argument.value and len(argument.value) > 3:
            log = log.replace(argument.value, f"${argument.name}")
    return log
