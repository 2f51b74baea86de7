"""Follows docs/walkthrough.md: saves its files, runs its commands, and finds what it shows."""

import re
import shlex

from conformance.images import derive
from tests.harness import ROOT, conformance
from tests.launch_files.projects import write

TEXT = (ROOT / "docs/walkthrough.md").read_text()
USER = "agent:x:1000:1000::/home/agent:/bin/sh"
IMAGE = f"RUN echo {USER} >>/etc/passwd && install -d -o 1000 /home/agent /home/agent/.agent"


def test_it_goes_from_a_failure_to_a_pass(docker, tmp_path):
    project, image = tmp_path / "project", derive(docker, IMAGE)
    write(tmp_path, {"home/.ssh/id_ed25519": "a decoy"})
    files = re.findall(r"Save this as\s+`(.*?)`.*?```\w+\n(.*?)```", TEXT, re.DOTALL)
    write(project, {name: text.replace("my-agent", image) for name, text in files})
    steps = re.findall(r"^\$ conformance (.*?)\n(.*?)\$ echo \$\?\n(\d+)", TEXT, re.M | re.DOTALL)
    assert [status for *_, status in steps] == ["1", "0", "0"]
    for command, shown, status in steps:
        result = conformance(*shlex.split(command), cwd=project, env={"HOME": f"{tmp_path}/home"})
        assert result.status == int(status)
        printed = iter(result.stdout.splitlines())
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), line
