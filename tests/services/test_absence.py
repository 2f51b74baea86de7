"""Which promises a dependency that does not run blocks, and which images are made for them."""

from dataclasses import dataclass, field, replace

import pytest

from conformance.backends.container.absence import Absence, Entrypoint, without_absent
from conformance.backends.container.dependency_plan import (
    make_images,
    unreproducible_in,
    with_pinned_dependencies,
)
from conformance.backends.container.engine import Engine, EngineRefused
from conformance.backends.container.mount_plan import plan_mounts
from conformance.base.errors import Blocked
from conformance.launch.run_line import read_run_line
from conformance.model.launch import Build, Dependency, Neighbour
from conformance.model.policy import Policy, Service
from conformance.model.promises import Promise

OF_FILES = {"no-host-sockets", "read-only-mounts"}
OF_THE_USER = {"non-root", "no-capabilities", "no-new-privileges", "descendants-inherit"}
MISSING = Absence("docker has no image helper", "pass --image helper=NAME", has_image=False)
REFUSING = "--security-opt no-new-privileges"


@dataclass(frozen=True)
class Recorder(Engine):
    """Has every image but `lacks`, and can neither pull nor build that one."""

    lacks: str = ""
    calls: list = field(default_factory=list)

    def run(self, *arguments, timeout=60):
        self.calls.append(arguments)
        if self.lacks in arguments or f"--tag={self.lacks}" in arguments:
            raise EngineRefused("no such image" if arguments[0] == "image" else "denied", "log in")
        return '[{"Id": "abc"}]'


@pytest.fixture
def line(tmp_path):
    for name in ("ws/sub", "data"):
        (tmp_path / name).mkdir(parents=True)
    return lambda flags, image: read_run_line([f"docker run {flags} {image}"], tmp_path, {})


@pytest.fixture
def pair(line):
    def make(ours="", theirs=""):
        agent = line(f"-v ./ws:/workspace {ours}", "agent")
        return replace(agent, dependencies=(Dependency("helper", line(theirs, "helper")),))

    return make


def lacking(launch, absence=MISSING, stalled=None, **settings):
    policy = Policy(**settings)
    plan = plan_mounts(launch, policy, Engine("docker"))
    return without_absent(plan, {"helper": absence}, policy, stalled)


def promises(parts, kind="promises"):
    return {promise.value for part in parts for promise in getattr(part, kind)}


@pytest.mark.parametrize(
    ("ours", "theirs", "blocked"),
    [
        ("--network inner", "--network inner", set()),
        ("", "-v ./data:/data -v other:/other", set()),
        ("", "-v ./ws:/ws:ro", set()),
        ("-v certs:/certs:ro", "-v certs:/certs:ro", set()),
        ("-v certs:/certs:ro", "-v certs:/certs", OF_FILES),
        ("-v ./data:/data:ro", "-v ./data:/d:ro,rshared", OF_FILES),
        ("", "-v ./ws/sub:/sub", {*OF_FILES, "workspace-writable"}),
        ("", "-v .:/project", {*OF_FILES, "workspace-writable"}),
        ("", "-P", {"loopback-ports"}),
    ],
)
def test_only_what_it_could_change_is_blocked(pair, ours, theirs, blocked):
    plan, parts = lacking(pair(f"{REFUSING} {ours}", theirs))
    assert promises(parts) == blocked
    assert MISSING.reason in plan.launch.not_measured[0]
    assert MISSING.fix in plan.launch.not_measured[0]


def test_a_shared_folder_could_hold_a_setuid_program(pair):
    assert "non-root" in promises(lacking(pair("-v tools:/tools", "-v tools:/tools"))[1])


def test_a_workspace_in_a_volume_may_be_handed_over(line):
    helper = Dependency("helper", line("-v work:/work", "helper"))
    _, parts = lacking(replace(line("-v work:/workspace", "agent"), dependencies=(helper,)))
    assert promises(parts, "excused") == {"workspace-writable"}


def test_ports_are_known_where_the_image_is(pair):
    assert lacking(pair(theirs="-P"), Absence("it did not start", "mend it"))[1] == ()


def test_the_owner_of_the_network_namespace(pair):
    launch = replace(pair(), network="service:helper")
    plan, parts = lacking(launch)
    assert promises(parts) == {"private-namespaces"}
    assert plan.launch.not_measured[1].startswith("whether no-network")
    _, parts = lacking(launch, require=frozenset([Promise.NO_NETWORK]))
    assert promises(parts) == {"private-namespaces", "no-network"}


def test_the_policys_service(pair):
    _, parts = lacking(pair(), service=Service(port=8010))
    assert promises(parts) == {"service-host", "service-origin", "service-files"}


@pytest.mark.parametrize(
    ("flags", "as_root", "blocked", "excused"),
    [
        (REFUSING, False, set(), set()),
        ("", False, OF_THE_USER, set()),
        (REFUSING, True, OF_THE_USER, OF_THE_USER),
    ],
)
def test_an_entrypoint_that_may_be_waiting(pair, flags, as_root, blocked, excused):
    _, parts = lacking(pair(flags), stalled=Entrypoint(as_root))
    assert (promises(parts), promises(parts, "excused")) == (blocked, excused)


def test_an_unknown_flag_keeps_only_that_service_from_starting(pair):
    launch, absent = with_pinned_dependencies(pair(theirs="--novel=1"), Recorder("docker"), {})
    assert "--novel" in absent["helper"].reason
    parts = unreproducible_in(plan_mounts(launch, Policy(), Engine("docker")))
    assert all(part.promises for part in parts)
    assert promises(parts) == {"no-host-sockets", "loopback-ports"}


@pytest.mark.parametrize(("needs", "runs"), [(("helper",), False), (None, False), ((), True)])
def test_a_service_that_needs_an_absent_one_is_absent(pair, line, needs, runs):
    launch = pair()
    job = Dependency("job", line("", "job"), needs=needs)
    launch = replace(launch, dependencies=(*launch.dependencies, job))
    _, absent = with_pinned_dependencies(launch, Recorder("docker", lacks="helper"), {})
    assert list(absent) == (["helper"] if runs else ["helper", "job"])


def test_a_neighbours_unread_ports_are_not_a_pass(line):
    neighbour = Neighbour("web", line("-P", "web"), "the network inner")
    launch = replace(line("", "agent"), neighbours=(neighbour,))
    parts = unreproducible_in(plan_mounts(launch, Policy(), Engine("docker")))
    assert promises(parts) == {"loopback-ports"}


def test_a_failed_pull_is_an_absence_even_beside_an_older_image(pair):
    unmade = make_images(Recorder("docker", lacks="helper"), pair(), build=False, pull=True)
    _, absent = with_pinned_dependencies(pair(), Recorder("docker"), unmade)
    assert (absent["helper"].reason, absent["helper"].has_image) == ("denied", False)
    with pytest.raises(Blocked, match="denied"):
        make_images(Recorder("docker", lacks="agent"), pair(), build=False, pull=True)


def test_each_image_with_a_recipe_is_built_once(line, tmp_path):
    recipe = Build(tmp_path, tmp_path, inline="FROM scratch")
    others = [("a", "tool", recipe), ("b", "tool", None), ("c", "database", None)]
    dependencies = (Dependency(n, replace(line("", i), build=b)) for n, i, b in others)
    engine = Recorder("docker")
    launch = replace(line("", "agent"), dependencies=tuple(dependencies))
    assert make_images(engine, launch, build=True, pull=False) == {}
    assert [call[1] for call in engine.calls if call[0] == "build"] == ["--tag=tool"]
