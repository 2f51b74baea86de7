"""Edits in a Quadlet unit, as Podman's generator then reads them."""

from functools import partial

from conformance.launch.quadlet import read_quadlet
from conformance.model.edits import Edit, Setting
from conformance.model.launch import Flag
from tests.launch_files.projects import SECRET, write
from tests.patching.trials import ENVIRON, added, changed, on_loopback, removed, tried, unset

UNIT = f"""
[Unit]
Requires=db.service
[Container]
Image=localhost/a
User=0
Group=0
AddCapability=SYS_ADMIN CAP_NET_RAW
Volume=%h/work:/%N:z
Volume=./near:/near
Volume=state.volume:/state
# For the model.
Environment=API_KEY={SECRET}
PodmanArgs=--privileged --pid host --shm-size=1g

[Install]
WantedBy=default.target
"""


def test_a_unit_its_drop_in_and_its_dependency_get_quadlets_own_keys(tmp_path):
    files = {
        "agent.container": UNIT,
        "agent.container.d/more.conf": "[Container]\nVolume=%t/decoy.sock:/decoy.sock\n",
        "state.volume": "[Volume]\n",
        "db.container": "[Container]\nImage=localhost/b\nPublishPort=5432:5432\n",
    }
    launch, changes, refused = tried(
        partial(read_quadlet, write(tmp_path / "my units", files) / "agent.container", ENVIRON),
        lambda launch: [
            Edit(Setting.USER, "0:0", "1000"),
            Edit(Setting.CAP_ADD, "NET_RAW", None),
            Edit(Setting.PRIVILEGED, True, None),
            Edit(Setting.PID, "host", None),
            Edit(Setting.READ_ONLY, None, True),
            Edit(Setting.SECURITY_OPTIONS, None, "no-new-privileges"),
            Edit(Setting.FLAGS, None, Flag("--memory", "4g")),
            changed(launch, "/near", read_only=True),
            removed(launch, "/decoy.sock"),
            added("bind", "/agent/.git", "/home/ada/work/.git", read_only=True),
            added("volume", "/again", "systemd-state", read_only=True),
            added("tmpfs", "/tmp", options=("exec",)),
            unset(launch, "API_KEY"),
            *on_loopback(launch.others[0], "db"),
        ],
    )
    assert (refused, launch.user, launch.read_only, launch.privileged) == ([], "1000", True, False)
    assert [line[1:] for line in changes if line[0] == "+"] == [
        "User=1000",
        "AddCapability=SYS_ADMIN",
        "Volume=./near:/near:ro",
        "Volume=%h/work/.git:/%N/.git:ro",
        "Volume=state.volume:/again:ro",
        "# Environment=API_KEY",
        "PodmanArgs=--shm-size=1g",
        "PodmanArgs=--memory=4g",
        "ReadOnly=true",
        "NoNewPrivileges=true",
        "Tmpfs=/tmp:exec",
        "PublishPort=127.0.0.1:5432:5432",
    ]
