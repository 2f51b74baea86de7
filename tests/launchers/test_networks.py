"""What a launcher's calls say of its networks and of its set-up. No launcher is run."""

import shlex

import pytest

from conformance.launch.secrecy import with_canaries
from conformance.launcher.assembling import assemble
from conformance.launcher.calls import Call
from conformance.launcher.engine import RecordingEngine
from conformance.launcher.reading import Reader
from conformance.launcher.state import State, id_of
from conformance.launcher.view import View
from conformance.launcher.withholding import Secrets
from conformance.model.launch import Hook, Variable

EXEC = "the launcher's `exec`"


class Recording:
    def __init__(self, folder):
        self.folder, self.state = folder, State(has_every_image=True)
        reader = Reader(View(folder / "root", True), folder)
        self.engine = RecordingEngine(self.state, reader, lambda cwd: ())

    def __call__(self, line):
        reply = self.engine.answer(Call("docker", tuple(shlex.split(line))))
        assert reply.status == 0, reply.err
        return reply.out.strip()

    def launch(self):
        return assemble(self.state.container("box"), self.state, self.folder)


@pytest.fixture
def docker(tmp_path):
    return Recording(tmp_path)


def joined(launch):
    return [(n.name, n.subnet, n.gateway, n.address, n.aliases) for n in launch.networks]


def test_subnets_addresses_and_aliases_are_kept(docker):
    docker("network create outer")
    docker("network create --internal --subnet 172.30.0.0/24 --gateway 172.30.0.254 inner")
    docker("create --name box --network inner --network-alias me -e P=172.30.0.2 agent")
    docker("run -d --name proxy --network outer proxy")
    docker(f"network connect --alias squid --ip 172.30.0.2 {id_of('inner')} proxy")
    docker("start box")
    inner, launch = ("inner", "172.30.0.0/24", "172.30.0.254"), docker.launch()
    assert joined(launch) == [(*inner, "", ("me",))]
    assert joined(launch.dependencies[0].launch) == [
        ("outer", "", "", "", ()),
        (*inner, "172.30.0.2", ("squid",)),
    ]


def test_a_made_up_address_that_the_launcher_uses_becomes_a_fixed_one(docker):
    docker("network create outer")
    docker("network create --internal inner")
    docker("run -d --name proxy --network outer --network inner proxy")
    address = docker("inspect -f '{{.NetworkSettings.Networks.inner.IPAddress}}' proxy")
    docker(f"run -it --name box --network inner -e HTTPS_PROXY=http://{address}:3128 agent")
    launch = docker.launch()
    assert joined(launch) == [("inner", "172.30.1.0/24", "", "", ())]
    assert joined(launch.dependencies[0].launch) == [
        ("outer", "", "", "", ()),
        ("inner", "172.30.1.0/24", "", address, ()),
    ]


def test_each_exec_before_the_agents_own_is_a_hook(docker):
    docker("run -d --name box -u 5 -w /home -e A=b agent sleep infinity")
    docker("exec -u root --privileged -e MODE=strict box firewall --token plum")
    docker("exec -d -w /etc box proxy")
    docker("exec -it -u 7 -w /work box agent")
    docker("exec -u root box iptables -F")
    firewall, proxy = with_canaries(docker.launch(), {}).hooks
    command = ("firewall", "--token", "conformance-canary-1")
    assert firewall == Hook(EXEC, command, "root", "/home", (Variable("MODE", "strict"),), True)
    assert (proxy.user, proxy.workdir, proxy.command[-1]) == ("5", "/etc", "proxy")
    assert proxy.command[2].endswith("&")


def test_a_withheld_env_file_keeps_its_proxy(tmp_path):
    (tmp_path / ".env").write_text("HTTPS_PROXY='http://ada:plum@proxy:3128'\n")
    text = Secrets(str(tmp_path)).in_place_of(str(tmp_path / ".env"), ".env")
    assert text == "HTTPS_PROXY=http://ada:conformance-canary-200000@proxy:3128\n"
