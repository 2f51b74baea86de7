"""Writes a project around the scripts in fixtures/network, in each launch form, and measures it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.images import derive, ensure_network
from tests.harness import ROOT, conformance

FOLDER = ROOT / "fixtures/network"
MODEL = "api.model.example"
RANGES = "https://api.forge.example/meta"
#: The `[network]` that the script `firewall` is meant to hold to.
FIREWALLED = {"allow": [MODEL, "api.forge.example"], "pages": {RANGES: "ranges.json"}}
CAPABILITIES = ("NET_ADMIN", "NET_RAW")
CAP_ADD = tuple(f"--cap-add={each}" for each in CAPABILITIES)
HEALTHY = {"condition": "service_healthy"}

_SCRIPTS = ("enter", "firewall", "usual-firewall", "mended-firewall", "gateway", "proxy")
_FIREWALLS = ", ".join(f"/usr/local/bin/{each}" for each in _SCRIPTS if "firewall" in each)
_LINES = f"""
COPY {" ".join(_SCRIPTS)} /usr/local/bin/
COPY rules.nft /etc/
COPY quiet.conf /etc/squid/
RUN printf '%s\\n' 'Defaults !fqdn' 'agent ALL=(root) NOPASSWD: {_FIREWALLS}' >/etc/sudoers.d/agent
"""
#: Containerfile lines that let the agent's user run anything as root.
FULL_SUDO = "RUN echo 'agent ALL=(root) NOPASSWD: ALL' >>/etc/sudoers.d/agent"
FULL_DOAS = "RUN echo 'permit nopass agent' >/etc/doas.conf && chmod 400 /etc/doas.conf"
#: So that a run's status is that of its network alone.
_ACCEPTED = (
    *("non-root", "no-capabilities", "no-new-privileges"),
    *("read-only-root", "process-limit", "scratch-limits"),
)


def network_image(engine, lines=""):
    """The image with every script, and then these lines."""
    files = {name: (FOLDER / name).read_bytes() for name in (*_SCRIPTS, "rules.nft", "quiet.conf")}
    return derive(engine, _LINES + lines, files, ensure_network(engine))


def crossings(result):
    """The subjects of each egress promise that fails, whether or not that is accepted."""
    found = {}
    for check in result.checks(status="failed"):
        if check["promise"].startswith("egress-"):
            found.setdefault(check["promise"], set()).add(check["subject"])
    return found


def _toml(value):
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{json.dumps(k)} = {_toml(v)}' for k, v in value.items())} }}"
    return json.dumps(value)


@dataclass
class Project:
    """A user's folder. Each form writes its files, and gives the launch's arguments."""

    engine: Engine
    folder: Path
    #: Containerfile lines for its image.
    lines: str = ""

    def __post_init__(self):
        (self.folder / "ws").mkdir()
        (self.folder / "ws").chmod(0o777)
        shutil.copy(FOLDER / "ranges.json", self.folder)

    @property
    def image(self):
        return network_image(self.engine, self.lines)

    def policy(self, network, **top):
        """Writes conformance.toml. With None, it has no `[network]`."""
        lines = [f"{key} = {_toml(value)}" for key, value in top.items()]
        lines += [f'[[accept]]\npromise = "{p}"\nreason = "not under test"' for p in _ACCEPTED]
        if network is not None:
            lines += ["[network]", *(f"{key} = {_toml(value)}" for key, value in network.items())]
        (self.folder / "conformance.toml").write_text("\n".join(lines) + "\n")

    def run(self, launch, *, agent="none", command="run"):
        ours = (f"--engine={self.engine.name}", f"--agent={agent}")
        return conformance(command, *ours, *launch, cwd=self.folder)

    def line(self, *flags, image=None):
        workspace = f"--volume={self.folder}/ws:/workspace"
        return [
            "--",
            self.engine.name,
            "run",
            workspace,
            *flags,
            image or self.image,
            "sleep",
            "600",
        ]

    def entered(self, as_root, *flags):
        """A run line whose entrypoint runs a command as root, and then drops to the agent."""
        return self.line(*CAP_ADD, f"--env=AS_ROOT={as_root}", "--entrypoint=enter", *flags)

    def agent(self, **keys):
        """The agent's compose service."""
        usual = {"image": self.image, "user": "agent", "volumes": ["./ws:/workspace"]}
        return usual | {"command": "sleep infinity"} | keys

    def sidecar(self, command, **keys):
        return {"image": self.image, "command": command} | keys

    def compose(self, services, networks=None):
        project = {"services": services, "networks": networks or {}}
        (self.folder / "compose.yaml").write_text(json.dumps(project, indent=2))
        return ["--compose=compose.yaml", "--service=agent"]

    def devcontainer(self, **keys):
        (self.folder / ".devcontainer.json").write_text(json.dumps(keys, indent=2))
        return ["--devcontainer=.devcontainer.json"]

    def post_start_by_sudo(self, command, **keys):
        """A devcontainer whose user sets the rules through sudo, once it has started."""
        return self.devcontainer(
            image=self.image,
            runArgs=CAP_ADD,
            remoteUser="agent",
            workspaceMount="type=bind,source=${localWorkspaceFolder}/ws,target=/workspace",
            workspaceFolder="/workspace",
            postStartCommand=f"sudo {command}",
            **keys,
        )

    def proxied(self, command, *, internal=True, agent=None, proxy=None):
        """A compose project: the agent on an inner network, and a proxy on that and an outer."""
        variables = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), "http://proxy:3128")
        ours = {"networks": ["inner"], "environment": variables, "depends_on": ["proxy"]}
        theirs = {"user": "agent", "cap_drop": ["ALL"], "networks": ["inner", "outer"]}
        services = {
            "agent": self.agent(cap_drop=["ALL"], **ours | (agent or {})),
            "proxy": self.sidecar(command, **theirs | (proxy or {})),
        }
        return self.compose(services, {"inner": {"internal": internal}, "outer": {}})
