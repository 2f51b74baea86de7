"""What `[network]` adds to the run of a firewall launch, in bare container starts."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import command, gate, medians
from benchmarks.whole import Row, run_line
from conformance.backends.container.engine import Engine
from conformance.images import derive, ensure_network

#: It asks for nothing outside, so that it also starts with no `[network]`.
_FIREWALL = b"""#!/bin/sh -e
iptables -A OUTPUT -o lo -j ACCEPT
iptables -A OUTPUT -p tcp -d 203.0.113.10 --dport 443 -j ACCEPT
iptables -P OUTPUT DROP
ip6tables -P OUTPUT DROP
[ $# = 0 ] || exec setpriv --reuid=agent --regid=agent --init-groups "$@"
"""
_IMAGE = """COPY firewall /usr/local/bin/
RUN echo 'agent ALL=(root) NOPASSWD: /usr/local/bin/firewall' >/etc/sudoers.d/agent
"""
_ACCEPTED = ("non-root", "no-capabilities", "no-new-privileges", "read-only-root", "process-limit")


def a_firewall(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    image = derive(engine, _IMAGE, {"firewall": _FIREWALL}, ensure_network(engine))
    bare = command(run_line(engine, image, folder), folder)
    bare()
    # Podman gives a user who is not root the added capability too.
    accepted = "".join(
        f'[[accept]]\npromise = "{each}"\nreason = "a benchmark"\n'
        for each in (*_ACCEPTED, "egress-locked")
    )
    for name, flag, setup in (
        ("by sudo", "--user=agent", '["sudo firewall"]'),
        ("in its entrypoint", "--entrypoint=firewall", "[]"),
    ):
        line = [engine.name, "run", f"-v={folder}/workspace:/workspace", "--cap-add=NET_ADMIN"]
        works = {"bare": bare}
        network = f'[network]\nallow = ["203.0.113.10"]\nsetup = {setup}\n'
        for key, text in (("without", accepted), ("with", accepted + network)):
            (folder / f"{key}.toml").write_text(text)
            options = ("--agent=none", f"--policy={key}.toml", "--", *line, flag, image, "bash")
            works[key] = command(gate(engine.name, *options), folder)
        works["with"]()
        seen = medians(works, rounds)
        more = seen["with"] - seen["without"]
        said = f"{more / seen['bare']:.1f} starts ({more:+.2f} s, to {seen['with']:.2f} s)"
        yield f"[network], firewall {name} (goal: 10 starts)", said
