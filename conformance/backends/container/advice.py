"""Spells each remedy with an engine's flags, or with Compose's keys."""

from conformance.base.quoting import quoted
from conformance.base.remedy import Advice, Change, Remedy
from conformance.model.engine import EngineFacts
from conformance.model.launch import BRIDGE

_BOUNDED = "rw,nosuid,nodev,size=512m"
_NO_NETWORK = "add --network=none, and reach the model through a proxy of your own"
_ROTATE = "rotate it; pass it at run time, or with `--secret` while building"
#: Each would keep a firewall's script from running, and so could leave the network open.
_AGAINST_A_FIREWALL = (
    Change.DROP_CAPABILITIES,
    Change.REFUSE_NEW_PRIVILEGES,
    Change.ORDINARY_USER,
    Change.READ_ONLY_ROOT,
)
_MOVE_IT = "if it sets a firewall, first move that to a service that shares its network namespace"


def advise(advice: Advice, engine: EngineFacts, *, may_filter: bool = False) -> str:
    """Spells the advice as a sentence for this engine's user. `may_filter`: it has NET_ADMIN."""
    if isinstance(advice, str):
        return advice
    said = advice.worded(_spell(advice, engine))
    return f"{said}; {_MOVE_IT}" if may_filter and advice.change in _AGAINST_A_FIREWALL else said


def _spell(remedy: Remedy, engine: EngineFacts) -> str | None:
    """None where the change's own words say enough."""
    subject, value = remedy.subject, remedy.value
    tmpfs = f"--tmpfs {quoted(f'{subject}:{_BOUNDED}')}"
    read_only = quoted(f"{value or './its-folder'}:{subject}:ro")
    return {
        Change.MOUNT_WORKSPACE: f'add -v "$PWD":{quoted(subject)}:rw',
        Change.NAME_WORKSPACE: "mount the project at /workspace, or name it in the policy: "
        'workspace = "/path/inside"',
        Change.OPEN_WORKSPACE: "mount it :rw",
        Change.OWN_WORKSPACE: (
            f"map yourself to that user: --userns=keep-id:uid={value},gid={value} (Podman)"
            if engine.rootless
            else 'run as its owner: --user "$(id -u):$(id -g)"'
        ),
        Change.OWN_VOLUME: "make that folder the user's in the image: "
        f"RUN install -d -o 1000 {quoted(subject)}",
        Change.MOUNT_READ_ONLY: f"mount it read-only: -v {read_only}",
        Change.CLOSE_MOUNT: "remove that mount, make it :ro",
        Change.SHOW_SENTINEL: "let the container's user read that folder, "
        "and let the engine see TMPDIR",
        Change.READ_ONLY_ROOT: f"add --read-only, and scratch space: --tmpfs /tmp:{_BOUNDED}",
        Change.ADD_SCRATCH: f"give the launch scratch space: --tmpfs /tmp:{_BOUNDED}",
        Change.KEEP_IN_MEMORY: f"keep it in memory: {tmpfs}",
        Change.BOUND_SCRATCH: f"use {tmpfs}",
        Change.ORDINARY_USER: "add --user 1000:1000, or USER to the image",
        Change.DROP_CAPABILITIES: "add --cap-drop=ALL, and remove any --cap-add",
        Change.DROP_ADDED: f"remove the --cap-add that gives {subject}, and keep the rest",
        Change.REFUSE_NEW_PRIVILEGES: "add --security-opt=no-new-privileges",
        Change.FILTER_CALLS: "remove --security-opt seccomp=unconfined",
        Change.TIGHTEN_FILTER: "remove --security-opt seccomp=FILE, "
        "or start that file from the engine's default",
        Change.MASK_SYSTEM_PATHS: "remove --security-opt systempaths=unconfined or unmask=..., "
        "and any mount under /sys",
        Change.KEEP_MODULE: f"remove --security-opt {quoted(value)}",
        Change.LIMIT_PROCESSES: (
            "add --pids-limit=256"
            if engine.limits_pids
            else "add --ulimit nproc=256:256, as this engine has no pids controller"
        ),
        Change.LIMIT_MEMORY: "add --memory=4g, or what the project needs",
        Change.SHOW_OWN_COMMAND: "add --user, give it a command that stays",
        Change.CLOSE_NETWORK: _NO_NETWORK,
        Change.REMOVE_GATEWAY: f"{_NO_NETWORK}; or make that network with no gateway: "
        f"--disable-dns on Podman, -o {BRIDGE}inhibit_ipv4=true on Docker",
        Change.LEAVE_HOST_NETWORK: "remove --network=host, and publish the port on 127.0.0.1",
        Change.DENY_IPV6: "accept only loopback: ip6tables -F OUTPUT; "
        "ip6tables -A OUTPUT -o lo -j ACCEPT; ip6tables -P OUTPUT DROP",
        Change.NAME_PORT: "name the port in the rule that accepts them: -p tcp --dport 443",
        Change.PIN_NAMES: "let the set-up add the allowed names, or the proxy's, to /etc/hosts; "
        "then remove each rule that accepts port 53, and close Docker's resolver: "
        "iptables -I OUTPUT -d 127.0.0.11 -j REJECT",
        Change.HAND_OVER: "set the rules as root in the entrypoint, and end it with: exec setpriv "
        '--reuid=USER --regid=USER --init-groups --inh-caps=-all --bounding-set=-all "$@"',
        Change.PUBLISH_ON_LOOPBACK: f"publish it on loopback: -p 127.0.0.1:{value}:{subject}",
        Change.SERVICE_ON_LOOPBACK: "publish it on loopback: "
        f'begin its entry under {subject}\'s `ports` with "127.0.0.1:"',
        Change.SERVICE_OFF_HOST: f"remove `network_mode: host` from {subject}, "
        "and publish its ports on 127.0.0.1",
        Change.UNBAKE_SECRET: _ROTATE,
        Change.UNBAKE_FILE: f"{_ROTATE}, and list it in .dockerignore",
        Change.HIDE_FILE: "move it out of the mounted folder, "
        f"or hide it: -v {quoted(f'/dev/null:{subject}:ro')}",
        Change.ADD_PROGRAMS: f"give the image {subject}",
    }.get(remedy.change)
