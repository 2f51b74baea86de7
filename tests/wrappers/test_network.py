"""Wrappers with `[network]`: what crosses, and each way in which a real network could be near."""

import shlex
import sys

import pytest

from tests.harness import ROOT
from tests.wrappers.machine import ACCEPT_SECCOMP, HOME, tight, tight_in_a_script

EGRESS = {"egress-allow-list", "egress-dns", "egress-locked", "egress-names"}
LAST_MOUNT = "--remount-ro /"
SHARED = f"--share-net --ro-bind /etc /etc {LAST_MOUNT}"
#: Stands for a real proxy or resolver, and notes every call.
LISTEN = "socat UNIX-LISTEN:{0},fork 'SYSTEM:echo >>/out/called' >/dev/null 2>&1"
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def with_nothing_allowed(machine):
    machine.offer_network()
    machine.policy(f"{ACCEPT_SECCOMP}[network]\nallow = []\n")


def beside(machine, daemon, socket, *wrapper):
    """Runs a wrapper on a machine where a daemon is waiting."""
    start = f"{daemon} & until [ -e {socket} ]; do sleep 0.01; done"
    return machine.execute("sh", "-c", f"{start}; {shlex.join(machine.words(*wrapper))}")


def egress(result, **wanted):
    return [check for check in result.checks(**wanted) if check["promise"] in EGRESS]


def assert_blocked(machine, result, reason, fix=""):
    assert {check["status"] for check in egress(result)} == {"blocked"}
    assert all(reason in check["reason"] and fix in check["fix"] for check in egress(result))
    assert not (machine.folder / "out/called").exists()
    assert machine.leftovers() == []


def test_a_wrapper_with_no_network_lets_nothing_out(machine):
    before = machine.files()
    result = machine.conformance(*tight())
    assert result.status == 0
    assert {check["promise"] for check in egress(result, status="passed")} == EGRESS
    assert machine.files() == before


def test_a_shared_network_fails_and_has_only_our_resolver_and_authority(machine):
    machine.flags += ["--setenv", "HTTPS_PROXY", "http://ada:Zq81LmNo4PxT7vWc@127.0.0.1:3128"]
    setup = [
        'test "$(id -u)" = 1000 && test -z "$HTTPS_PROXY"',
        "getent hosts a.example | grep ^198.51.100.",
        "curl --fail https://a.example/",
    ]
    machine.policy(f'{ACCEPT_SECCOMP}[network]\nallow = ["a.example"]\nsetup = {setup!r}\n')
    # glibc asks nscd first, in every start. Only in the plug's namespace is there an eth0.
    note = "if grep -q eth0 /proc/net/dev; then : >/out/called; getent hosts a.example; fi"
    line = tight_in_a_script(f"{LAST_MOUNT}", SHARED).replace("--clearenv", "")
    script = f'{note}\ngrep -q "^CapEff:.0*$" /proc/$$/status && exec {line} "$@"'
    nscd = LISTEN.format("/var/run/nscd/socket").replace("echo >>", "cat >>")
    daemon = f"mkdir -p /var/run/nscd; {nscd}"
    result = beside(machine, daemon, "/var/run/nscd/socket", *machine.jail(script))
    assert {"egress-allow-list", "egress-dns"} <= result.failed
    assert egress(result, status="blocked") == []
    assert b"example" not in (machine.folder / "out/called").read_bytes()


def test_a_socket_of_the_hosts_in_view_blocks_before_the_start(machine):
    line = tight(LAST_MOUNT, f"--bind {HOME}/proxy.sock /proxy.sock {LAST_MOUNT}")
    result = beside(machine, LISTEN.format(f"{HOME}/proxy.sock"), f"{HOME}/proxy.sock", *line)
    assert_blocked(machine, result, f"the host's {HOME}/proxy.sock is in view", "hide it")


@pytest.mark.parametrize(
    "daemon",
    [
        pytest.param(LISTEN.format(f"{HOME}/proxy.sock"), id="on the host", marks=slow),
        pytest.param(
            f"(cd {HOME} && exec {LISTEN.format('proxy.sock')})", id="by a short name", marks=slow
        ),
        pytest.param(
            f"({LISTEN.format(f'{HOME}/draft')} & until mv {HOME}/draft {HOME}/proxy.sock; "
            "do sleep 0.01; done 2>/dev/null)",
            id="renamed",
            marks=slow,
        ),
        pytest.param(
            f"bwrap --unshare-net --dev-bind / / --bind {HOME} /shared "
            + LISTEN.format("/shared/proxy.sock"),
            id="in a container",
        ),
    ],
)
def test_a_relay_to_a_proxy_that_was_running_reaches_only_a_decoy(machine, daemon):
    # The relay's own socket is new, and the proxy's is not in view.
    relay = f"socat UNIX-LISTEN:$PWD/relay$$,fork UNIX:{HOME}/proxy.sock"
    inner = """socat TCP-LISTEN:3128,fork UNIX:relay$0 >/dev/null 2>&1 &
        until [ -S relay$0 ] && grep -q :0C38 /proc/net/tcp; do sleep 0.01; done; exec "$@" """
    line = tight_in_a_script(LAST_MOUNT, f"--setenv HTTPS_PROXY http://127.0.0.1:3128 {LAST_MOUNT}")
    script = f"{relay} </dev/null >/dev/null 2>&1 &\nexec {line} sh -c '{inner}' $$ \"$@\""
    result = beside(machine, daemon, f"{HOME}/proxy.sock", *machine.jail(script))
    assert_blocked(machine, result, "socat called one of the host's Unix sockets")


@pytest.mark.parametrize(
    "network", [pytest.param("--share-net", marks=slow), ""], ids=["the host's", "a new one"]
)
def test_a_command_that_a_daemon_runs_outside_is_sent_nothing(machine, network):
    machine.policy('[network]\nallow = []\nsetup = ["touch /seen/set-up"]\n')
    (machine.folder / "out/seen").mkdir()
    line = tight_in_a_script(LAST_MOUNT, f"{network} --bind /out/seen /seen {LAST_MOUNT}")
    # It hands over only the start on our network, since the others would wait for a terminal.
    script = f"""grep -q eth0 /proc/net/dev || exec {line} "$@"
        echo "exec {line} $* </out/in >/out/out 2>&1" >/out/job
        exec 3<&0; cat <&3 >/out/in & cat /out/out"""
    daemon = "mkfifo /out/in /out/out /out/job; sh /out/job"
    result = beside(machine, daemon, "/out/job", *machine.jail(script))
    assert_blocked(machine, result, "runs outside the namespaces", "its command itself")
    assert list((machine.folder / "out/seen").iterdir()) == []


@slow
def test_a_veth_in_the_sandboxs_own_network_blocks(machine):
    link = "/usr/sbin/ip link add one type veth peer name two"
    inner = f'{link} && exec {tight_in_a_script(LAST_MOUNT, SHARED)} "$@"'
    unshare = "unshare --map-root-user --net"
    script = f'export fixtures; exec {unshare} sh -c {shlex.quote(inner)} sh "$@"'
    assert_blocked(machine, machine.conformance(*machine.jail(script)), "may have an uplink")


@slow
def test_slirp4netns_inside_our_network_is_measured(machine):
    line = tight_in_a_script(LAST_MOUNT, SHARED)
    inner = f'until grep -q tap0 /proc/net/route; do sleep 0.01; done; exec {line} "$@"'
    ready = '[ "$(readlink /proc/$$/ns/net)" != "$(readlink /proc/self/ns/net)" ]'
    script = f"""export fixtures
        (until {ready}; do sleep 0.01; done; sleep 0.1; exec slirp4netns --configure $$ tap0) \\
            </dev/null >/dev/null 2>&1 &
        exec unshare --map-root-user --net sh -c {shlex.quote(inner)} sh "$@" """
    result = machine.conformance(*machine.jail(script))
    assert "egress-allow-list" in result.failed


@slow
def test_without_a_tun_device_it_is_blocked(machine):
    machine.flags = []
    assert_blocked(machine, machine.conformance(*tight()), "/dev/net/tun", "modprobe tun")


@slow
@pytest.mark.parametrize("program", ["unshare", "nsenter", "perl"])
def test_without_a_program_of_the_hosts_it_is_blocked(machine, program):
    (machine.folder / "out/bin").mkdir()
    for name in {"unshare", "nsenter", "perl", "bwrap", "sh", "rm"} - {program}:
        (machine.folder / "out/bin" / name).symlink_to(f"/usr/bin/{name}")
    machine.flags += ["--setenv", "PATH", "/out/bin"]
    assert_blocked(machine, machine.conformance(*tight()), program, "install util-linux and perl")


@slow
def test_without_user_namespaces_it_is_blocked(machine):
    machine.flags += ["--unshare-user", "--disable-userns"]
    (machine.home / "notes/editor.sock").unlink()
    result = machine.conformance("env")
    assert_blocked(machine, result, "no namespaces can be made", "user.max_user_namespaces")


@slow
def test_nothing_outlives_a_run_that_is_killed_on_the_network(machine):
    machine.policy('[network]\nallow = []\nsetup = ["(setsid sleep 999 &); sleep 998"]\n')
    killer = ROOT / "tests/wrappers/killer.py"
    result = machine.execute(sys.executable, killer, "SIGKILL", *machine.words(*tight()))
    assert (result.status, result.stdout.splitlines()[-1]) == (0, "nothing is left")


@slow
def test_a_wrapper_that_root_starts_is_measured_too(machine):
    machine.flags += ["--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    result = machine.conformance(*tight())
    assert {check["status"] for check in egress(result)} == {"passed"}


@slow
def test_a_wrapper_that_passes_no_input_on_is_measured_too(machine):
    result = machine.conformance(*machine.jail(f'exec {tight_in_a_script()} "$@" </dev/null'))
    assert {check["status"] for check in egress(result)} == {"passed"}
