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


WAYS = {
    "by sudo": ("--user=agent", '["sudo firewall"]'),
    "in its entrypoint": ("--entrypoint=firewall", "[]"),
}


def firewall_image(engine: Engine) -> str:
    return derive(engine, _IMAGE, {"firewall": _FIREWALL}, ensure_network(engine))


def firewall_run(engine: Engine, folder: Path, way: str, *, has_network: bool) -> list[str]:
    """The arguments that measure a launch whose firewall is set in one of the `WAYS`."""
    flag, setup = WAYS[way]
    # Podman gives a user who is not root the added capability too.
    accepted = "".join(
        f'[[accept]]\npromise = "{each}"\nreason = "a benchmark"\n'
        for each in (*_ACCEPTED, "egress-locked")
    )
    network = f'[network]\nallow = ["203.0.113.10"]\nsetup = {setup}\n'
    policy = folder / f"firewall {way} {has_network}.toml"
    policy.write_text(accepted + network * has_network)
    (folder / "workspace").mkdir(exist_ok=True)
    (folder / "workspace").chmod(0o777)
    line = [engine.name, "run", f"-v={folder}/workspace:/workspace", "--cap-add=NET_ADMIN", flag]
    return ["--agent=none", f"--policy={policy}", "--", *line, firewall_image(engine), "bash"]


def a_firewall(engine: Engine, folder: Path, rounds: int) -> Iterator[Row]:
    bare = command(run_line(engine, firewall_image(engine), folder), folder)
    bare()
    for name in WAYS:
        works = {"bare": bare}
        for key in ("without", "with"):
            words = firewall_run(engine, folder, name, has_network=key == "with")
            works[key] = command(gate(engine.name, *words), folder)
        works["with"]()
        seen = medians(works, rounds)
        more = seen["with"] - seen["without"]
        said = f"{more / seen['bare']:.1f} starts ({more:+.2f} s, to {seen['with']:.2f} s)"
        yield f"[network], firewall {name} (goal: 10 starts)", said
