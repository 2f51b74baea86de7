"""A bare machine's home folder with one project in it, from which launchers are run."""

import json
import os
import shutil
from pathlib import Path

from conformance.launcher.confinement import why_unconfined
from tests.harness import conformance

SHAPES = Path(__file__).with_name("shapes")


class Desk:
    def __init__(self, folder):
        assert not why_unconfined(), "run the tests with scripts/test"
        self.folder, self.home = folder, folder / "home"
        self.project = self.home / "code/app"
        self.project.mkdir(parents=True)
        (folder / "bin").mkdir()
        for name in ("docker", "podman", "docker-compose"):
            if (found := shutil.which(name)) and not found.startswith("/usr/bin/"):
                (folder / "bin" / name).symlink_to(found)
        real = Path.home()
        self.environ = {
            "HOME": str(self.home),
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            # Rootless Podman's images and settings stay where they are.
            "XDG_DATA_HOME": os.environ.get("XDG_DATA_HOME", f"{real}/.local/share"),
            "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", f"{real}/.config"),
        }

    def write(self, path, text, mode=0o644):
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)
        return Path(os.path.normpath(file))

    def script(self, text, name="launch"):
        self.write(name, f"#!/usr/bin/env bash\nset -euo pipefail\n{text}\n", 0o755)
        return f"./{name}"

    def conformance(self, *arguments, **variables):
        return conformance(*arguments, cwd=self.project, env=self.environ | variables)

    def gate(self, engine, *words, options=(), **variables):
        line = ["run", f"--engine={engine.name}", "--agent=none", *options, "--launcher", "--"]
        return self.conformance(*line, *words, **variables)

    def explain(self, text, *options, **variables):
        """What a script was read as."""
        line = ["explain", "--json", *options, "--launcher", "--", self.script(text)]
        result = self.conformance(*line, **variables)
        assert result.status == 0
        (read,) = json.loads(result.stdout)["launches"]
        return read

    def blocked(self, text, *options, **variables):
        """The run of a script that gives no launch."""
        line = ["run", *options, "--launcher", "--", self.script(text)]
        result = self.conformance(*line, **variables)
        assert (result.status, result.checks()) == (77, [])
        return result.run


def sources(read):
    return {mount["target"]: mount["source"] for mount in read["mounts"]}
