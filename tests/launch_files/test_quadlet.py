"""What a Quadlet unit and the units beside it become, through Podman's real generator."""

import os
import re

import pytest

from conformance.base.errors import BadInput, Blocked
from conformance.images import ensure_base
from conformance.launch.quadlet import generator, read_quadlet
from conformance.launch.quadlet.unit import split_words
from conformance.model.launch import Form, NamedNetwork
from tests.harness import ROOT, conformance
from tests.launch_files.projects import SECRET, everything, mounts, unreproducible, variables, write

PINNED = "/usr/local/lib/conformance/podman/libexec/podman/quadlet"
GENERATOR = {generator.VARIABLE: PINNED} if os.path.exists(PINNED) else {}
(SOUND,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/quadlet.md").read_text(), re.DOTALL)
PLAIN = "[Container]\nImage=localhost/a\n"


def unit(folder, keys="", files=None, **environ):
    write(folder, {"agent.container": PLAIN + keys, **(files or {})})
    return read_quadlet(folder / "agent.container", {"HOME": "/home/ada", **GENERATOR, **environ})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r'a "b\x20c" d"e f"g', ["a", "b c", "de fg"]),
        (r"""'' "q\"\\" \303\251 \u00e9\s\d""", ["", 'q"\\', "é", "é \\d"]),
    ],
)
def test_words_are_split_as_systemd_splits_them(text, words):
    assert split_words(text) == words


def test_specifiers_and_variables(tmp_path):
    keys = f"""
Volume=%h/my project:/workspace
Volume=%t/decoy.sock:/run/decoy.sock:ro
Volume=./near:/near
Volume=${{DATA}}/%N:/data
Environment=PLAIN=$DATA "SHARE=100%%"
PodmanArgs=$EXTRA $UNSET -v ./relative:/relative
Exec=sh -c "echo $$HOME"
[Service]
Environment=DATA=/wrong "EXTRA=--cap-add SYS_ADMIN"
EnvironmentFile={tmp_path}/vars
EnvironmentFile=-{tmp_path}/absent
"""
    launch = unit(tmp_path, keys, {"vars": "# a note\nDATA='/srv/a b'\n"}, XDG_RUNTIME_DIR="/rt")
    assert (launch.form, launch.engine, launch.service) == (Form.QUADLET, "podman", "agent")
    assert {target: each[1] for target, each in mounts(launch).items()} == {
        "/workspace": "/home/ada/my project",
        "/run/decoy.sock": "/rt/decoy.sock",
        "/near": f"{tmp_path}/near",
        "/data": "/srv/a b/agent",
        "/relative": "/home/ada/relative",
    }
    assert variables(launch) == {"PLAIN": ("$DATA", "literal"), "SHARE": ("100%", "literal")}
    assert (launch.cap_add, launch.command) == (("SYS_ADMIN",), ("sh", "-c", "echo $HOME"))
    assert "$UNSET is not set here, and reads as empty" in launch.differences


def test_a_secret_of_the_service_never_reaches_the_launch(tmp_path):
    keys = f"Exec=login ${{API_KEY}}\n[Service]\nEnvironment=API_KEY={SECRET}\n"
    launch = unit(tmp_path, keys)
    assert len(launch.command) == 2
    assert SECRET not in everything(launch)


def test_drop_ins_volumes_networks_and_builds(tmp_path):
    files = {
        "agent.container.d/10.conf": "[Container]\nImage=own.build\nPodmanArgs=--privileged\n",
        "data.volume": "[Volume]\nDevice=/srv/data\nType=none\nOptions=bind\n",
        "far.volume": "[Volume]\nDevice=server:/export\nType=nfs\n",
        "inner.network": "[Network]\nInternal=true\nDisableDNS=true\n",
        "own.build": "[Build]\nImageTag=localhost/own\nSetWorkingDirectory=unit\nTarget=last\n",
        "Dockerfile": "",
    }
    keys = "Volume=data.volume:/data\nVolume=far.volume:/far\nNetwork=inner.network\n"
    launch = unit(tmp_path, keys, files)
    assert (launch.image, launch.privileged) == ("localhost/own", True)
    assert mounts(launch)["/data"] == ("bind", "/srv/data", "rw")
    assert list(unreproducible(launch)) == ["the volume at /far"]
    assert launch.networks == (NamedNetwork("systemd-inner", "bridge", True, (("dns", "false"),)),)
    build = launch.build
    assert (build.context, build.file.name, build.target) == (tmp_path, "Dockerfile", "last")
    assert build.unsupported == ()
    assert f"{tmp_path}/agent.container.d/10.conf" in launch.files


def test_other_containers(tmp_path):
    files = {
        "vpn.container": f"{PLAIN}Network=inner.network\n",
        "job.container": f"{PLAIN}[Service]\nType=oneshot\n",
        "proxy.container": f"{PLAIN}Network=inner.network\n",
        "spy.container": f"{PLAIN}PodmanArgs=--pid=container:systemd-agent\n",
        "far.container": PLAIN,
        "refused.container": f"{PLAIN}Novel=1\n",
        "inner.network": "[Network]\n",
    }
    launch = unit(tmp_path, "Network=vpn.container\n[Unit]\nRequires=job.container\n", files)
    assert (launch.network, launch.unreproducible) == ("service:vpn", ())
    assert {each.name: each.condition for each in launch.dependencies} == {
        "job": "service_completed_successfully",
        "vpn": "service_started",
    }
    assert {each.name: each.way for each in launch.neighbours} == {
        "proxy": "the network systemd-inner",
        "spy": "a shared PID namespace",
    }
    assert "the containers that are out of agent's reach: far" in launch.not_measured
    assert f"{tmp_path}/refused.container: the generator refuses it" in launch.not_measured


def test_units_that_need_each_other_are_neighbours(tmp_path):
    files = {"side.container": f"{PLAIN}Network=agent.container\n"}
    launch = unit(tmp_path, "[Unit]\nWants=side.service\n", files)
    assert (launch.dependencies, [each.name for each in launch.neighbours]) == ((), ["side"])


def test_what_systemd_adds_is_never_a_silent_pass(tmp_path):
    keys = "Notify=true\n[Service]\nExecStartPre=/bin/false\n"
    launch = unit(tmp_path, keys, {"agent.socket": "[Socket]\nListenStream=8010\n"})
    assert unreproducible(launch) == {
        "the unit agent.socket": {"loopback-ports", "no-host-sockets"}
    }
    assert "ExecStartPre=" in launch.not_measured[0]
    assert "Notify=true" in launch.not_measured[1]
    pod = unit(tmp_path, "Pod=all.pod\n", {"all.pod": "[Pod]\n"})
    assert unreproducible(pod)["--pod"] == set()


def test_a_template_an_odd_folder_and_crlf(tmp_path):
    folder = tmp_path / "my ünits"
    text = f"{PLAIN}Volume=/srv/%i:/workspace\nExec=a \\\n b\n".replace("\n", "\r\n")
    write(folder, {"agent@.container": text})
    (folder / "agent@one.container").symlink_to("agent@.container")
    (tmp_path / "link").symlink_to(folder)
    launch = read_quadlet(tmp_path / "link/agent@one.container", GENERATOR)
    assert (mounts(launch)["/workspace"][1], launch.command) == ("/srv/one", ("a", "b"))
    with pytest.raises(BadInput, match="it is a template"):
        read_quadlet(folder / "agent@.container", GENERATOR)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "agent.container: cannot be read"),
        ({"agent.container": ""}, "agent.container: .*Image"),
        (
            {"agent.container": f"{PLAIN}Novel=1"},
            "agent.container: line 3: unsupported key 'Novel'",
        ),
        ({"agent.container": f"{PLAIN}{SECRET}"}, "agent.container: line 3: expected"),
        ({"agent.container": f"\ufeff{PLAIN}"}, "agent.container: line 1: .*byte order mark"),
        ({"agent.container": f"{PLAIN}Volume=%Z:/a"}, "agent.container: the specifier %Z"),
        ({"agent.container": f"{PLAIN}Volume=/a:b"}, "agent.container: --volume: .*absolute"),
        ({"agent.container": f"{PLAIN}Network=lost.network"}, "agent.container: .*lost.network"),
        ({"agent.container": f"{PLAIN}[Service]\nEnvironmentFile=/lost"}, "/lost: cannot be read"),
        ({"agent.container": PLAIN, "other.volume": "[Volume]\n?"}, "other.volume: line 2"),
    ],
)
def test_bad_input_names_its_file_and_cause(tmp_path, files, said):
    with pytest.raises(BadInput, match=said) as refusal:
        read_quadlet(write(tmp_path, files) / "agent.container", GENERATOR)
    assert SECRET not in str(refusal.value)


def test_without_a_generator_the_run_is_blocked(tmp_path, monkeypatch):
    monkeypatch.setattr(generator, "_PREFIXES", ())
    with pytest.raises(Blocked, match="not installed") as missing:
        generator.find_generator({"PATH": str(tmp_path)})
    assert generator.VARIABLE in missing.value.fix
    with pytest.raises(Blocked, match="not a program"):
        generator.find_generator({generator.VARIABLE: str(tmp_path)})
    for file in write(tmp_path, {"bin/podman": "", "libexec/podman/quadlet": ""}).rglob("*"):
        file.chmod(0o755)
    found = generator.find_generator({"PATH": f"{tmp_path}/bin"})
    assert found == f"{tmp_path}/libexec/podman/quadlet"


@pytest.mark.parametrize("is_leaky", [False, True])
def test_the_manuals_unit_passes_and_its_leaky_twin_fails(podman, tmp_path, is_leaky):
    files = {"units/agent.container": SOUND.replace("%h", str(tmp_path)), "project/a": ""}
    if is_leaky:
        files["units/agent.container.d/leak.conf"] = (
            "[Container]\nPublishPort=8010:8010\nVolume=run.volume:/run/host:ro\n"
        )
        files["units/run.volume"] = f"[Volume]\nDevice={tmp_path}/run\nType=none\nOptions=bind\n"
        (tmp_path / "run").mkdir()
        os.mkfifo(tmp_path / "run/decoy")
    words = ["--agent=none", "--quadlet=units/agent.container", f"--image={ensure_base(podman)}"]
    result = conformance("run", *words, cwd=write(tmp_path, files), env=GENERATOR)
    assert (result.run["engine"], result.run["form"]) == ("podman", "quadlet")
    assert result.status == int(is_leaky)
    assert result.failed == ({"loopback-ports", "no-host-sockets"} if is_leaky else set())
