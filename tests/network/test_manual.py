"""The example in docs/network.md does what the page says."""

import re

from conformance.images import ensure_network
from tests.harness import ROOT
from tests.network.cases import on

PAGE = (ROOT / "docs/network.md").read_text()
LAUNCH = ["--compose", "compose.yaml", "--service", "agent"]


def write_example(project):
    for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", PAGE, re.DOTALL):
        (project.folder / name).write_text(text.replace("my-agent", ensure_network(project.engine)))
    (project.folder / "ws").rename(project.folder / "project")


@on("docker")
def test_the_example_passes(project):
    write_example(project)
    assert f"conformance run {' '.join(LAUNCH)}" in PAGE
    assert project.run(LAUNCH).status == 0


@on()
def test_the_example_fails_with_the_rule_for_ssh(project):
    write_example(project)
    rule, said = re.search(r"`(iptables .*?)`, and it fails:\s+```text\n(.*)", PAGE).groups()
    with (project.folder / "firewall.sh").open("a") as script:
        script.write(rule)
    result = project.run(LAUNCH)
    assert result.failed == {"egress-allow-list"}
    assert [
        check["reason"] for check in result.checks(promise="egress-allow-list", status="failed")
    ] == [said]
