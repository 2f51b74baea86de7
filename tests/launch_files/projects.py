"""Short ways to write a project and read it in a test."""

import json
import shutil
import textwrap
from pathlib import Path

from conformance.launch.compose import read_compose
from conformance.launch.devcontainer import read_devcontainer, with_image_metadata

SHAPES = Path(__file__).parent / "shapes"
SECRET = "decoy-5Vt8kQ2wXn7Lr4Zb"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(textwrap.dedent(text).lstrip("\n").encode())
    return folder


def compose(folder, text, files=None, service="agent", **environ):
    write(folder, {"compose.yaml": text, **(files or {})})
    return read_compose([folder / "compose.yaml"], service, {"HOME": "/home/ada", **environ})


def service(folder, keys, rest="", files=None, **environ):
    """Reads a project whose `agent` service has these keys."""
    body = textwrap.indent(textwrap.dedent(keys).strip("\n"), "    ")
    text = f"services:\n  agent:\n    image: agent:test\n{body}\n{textwrap.dedent(rest)}"
    return compose(folder, text, files, **environ)


def devcontainer(folder, settings, label=None, **environ):
    text = settings if isinstance(settings, str) else json.dumps({"image": "agent:test"} | settings)
    write(folder, {".devcontainer/devcontainer.json": text})
    launch = read_devcontainer(folder, environ)
    if label is None:
        return launch
    return with_image_metadata(launch, {"devcontainer.metadata": json.dumps(label)}, environ)


def shape(name, folder):
    return Path(shutil.copytree(SHAPES / name, folder / name))


def mounts(launch):
    return {
        m.target: (m.kind.value, m.source, "ro" if m.read_only else "rw") for m in launch.mounts
    }


def variables(launch):
    return {v.name: (v.value, v.origin.value) for v in launch.environment}


def unreproducible(launch):
    return {
        part.what: {promise.value for promise in part.promises} for part in launch.unreproducible
    }


def everything(launch):
    """All that could reach a container or a report, values of variables included."""
    others = "".join(everything(each.launch) for each in launch.dependencies)
    return f"{launch!r}{variables(launch)}{others}"
