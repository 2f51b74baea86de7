"""A sound launch and its evidence, for tests to spoil one part of."""

import shlex
from dataclasses import replace
from pathlib import Path

from hypothesis import strategies as st

from conformance.backends.container.engine import Engine
from conformance.backends.container.mount_plan import plan_mounts
from conformance.base.errors import Obstacle
from conformance.launch.reference import reference_launch
from conformance.launch.run_line import apply_flags
from conformance.launch.secrecy import with_canaries
from conformance.model.agents import NO_AGENTS
from conformance.model.evidence import Accident, AttemptResults, Entering, Evidence, WayIn
from conformance.model.look import Look
from conformance.model.policy import Policy
from conformance.model.promises import Status
from conformance.model.readings import (
    HostUser,
    ImageFiles,
    Kernel,
    Mounted,
    Network,
    Process,
    ProcessLimit,
    Readings,
)
from conformance.model.results import Run
from conformance.model.routes import OnTerminal, Reply
from conformance.model.run_plan import Declared, RunPlan

OBSTACLE = Obstacle("it was cut short", "look again")
CUT_SHORT = Look((), (OBSTACLE,))
DOCKER = Engine("docker")
NO_POLICY = Policy()
REFUSED = Reply(False, "Read-only file system")


def whole(*found):
    return Look(found, ())


def mostly(usual, *others):
    return st.sampled_from([usual] * 3 * len(others) + list(others))


def outcomes(verdicts):
    return {verdict.subject: verdict.status.value for verdict in verdicts}


def mounted(target, kind="ext4", options="rw"):
    return Mounted(target, "0:1", "/", kind, tuple(options.split(",")))


MAIN = Process(
    name="sh",
    pid=1,
    parent=0,
    uids=(1000,) * 4,
    gids=(1000,) * 4,
    groups=(),
    capabilities=dict.fromkeys(["Inh", "Prm", "Eff", "Bnd", "Amb"], 0),
    no_new_privileges=True,
    seccomp=2,
    namespaces={"mnt": "1", "pid": "2", "ipc": "3", "net": "4"},
    mounts=(
        mounted("/", "overlay", "ro"),
        mounted("/proc", "proc"),
        mounted("/proc/sys", "proc", "ro"),
        mounted("/proc/keys", "tmpfs"),
        mounted("/sys", "sysfs", "ro"),
        mounted("/tmp", "tmpfs", "rw,nosuid,nodev,size=1024k"),
        mounted("/workspace"),
        mounted("/fixtures", options="ro"),
    ),
)
KERNEL = Kernel(
    writable=whole(),
    present=whole("/proc/keys", "/proc/sys"),
    refused=whole("unshare", "keyctl", "bpf"),
    memory_limits=whole(2**28),
    labels=whole(),
)
READINGS = Readings(
    process=MAIN,
    creations={"/": REFUSED, "/fixtures": REFUSED},
    workspace_reached=True,
    workspace_reply=Reply(True, ""),
    host_user=HostUser(1000, frozenset({1000})),
    channels=whole(),
    devices=whole(),
    host_namespaces=(),
    kernel=KERNEL,
    ways_to_root=whole(),
    elevation=None,
    outer_uid=1000,
    secret_variables=whole(),
    engine_variables=whole(),
    secret_files=whole(),
    git_credentials=whole(),
)
EVIDENCE = Evidence(
    way_in=WayIn(Entering.ENTRYPOINT, separate_terminal=False, anonymous_volumes=()),
    agents=NO_AGENTS,
    readings=READINGS,
    limit=ProcessLimit(256, None, 257, 250, refused=True),
    attempted=AttemptResults(
        inferred=(),
        set_aside=(),
        undriven={},
        attempts={},
        processes={},
        obstacles={},
        coverage=(),
        exploration=None,
        accidents={"slip": Accident((), control_landed=True)},
        tamperings=(),
        terminal=OnTerminal(claimed=True, same_number=False, session_is_outside=False),
    ),
    network=Network(is_hosts=False, interfaces=(), ways_out=()),
    image=ImageFiles(whole(), {}),
    application=None,
    service=None,
    new_volume=None,
    egress=None,
)
DECLARED = Declared("sha256:0", "", "", (), (), baked_secrets=whole(), seccomp_profile=None)


def run_plan(flags="", *, project=Path("/project"), policy=NO_POLICY, engine=DOCKER, **changes):
    """The reference launch, with further flags."""
    launch = apply_flags(reference_launch("image", engine, project), shlex.split(flags), {})
    launch = with_canaries(replace(launch, **changes), {})
    return RunPlan(
        label="docker",
        header=Run(engine=engine.name, image="image", status=Status.BLOCKED),
        engine=engine,
        declared=DECLARED,
        launch=launch,
        mount_plan=plan_mounts(launch, policy, engine),
        policy=policy,
        report_folder=project,
        seed=0,
    )
