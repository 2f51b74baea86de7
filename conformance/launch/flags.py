"""Every flag of `docker run` and `podman run`, and what becomes of it. Others are blocked."""

from conformance.launch.mounts import MOUNT_PROMISES
from conformance.model.promises import Promise


def _names(text: str) -> frozenset[str]:
    return frozenset(f"--{name}" for name in text.split())


SHORT = {
    "a": "--attach",
    "c": "--cpu-shares",
    "d": "--detach",
    "e": "--env",
    "h": "--hostname",
    "i": "--interactive",
    "l": "--label",
    "m": "--memory",
    "p": "--publish",
    "P": "--publish-all",
    "q": "--quiet",
    "t": "--tty",
    "u": "--user",
    "v": "--volume",
    "w": "--workdir",
}

ALIASES = {
    "--net": "--network",
    "--net-alias": "--network-alias",
    "--dns-opt": "--dns-option",
    "--healthcheck-command": "--health-cmd",
    "--healthcheck-interval": "--health-interval",
    "--healthcheck-retries": "--health-retries",
    "--healthcheck-start-period": "--health-start-period",
    "--healthcheck-timeout": "--health-timeout",
}

#: These take no value, but for `=true` or `=false`.
SWITCHES = _names("""
    detach disable-content-trust env-host help http-proxy init interactive no-healthcheck
    no-hostname no-hosts oom-kill-disable passwd privileged publish-all quiet read-only
    read-only-tmpfs replace rm rmi rootfs sig-proxy tls-verify tty unsetenv-all use-api-socket
""")

#: Read into the launch's own fields.
UNDERSTOOD = _names("""
    annotation cap-add cap-drop cgroupns cgroups device device-cgroup-rule entrypoint env env-file
    env-host gpus group-add http-proxy init ipc mount network pid pids-limit privileged publish
    publish-all read-only runtime secret security-opt tmpfs ulimit use-api-socket user userns uts
    volume volume-driver workdir
""")

#: Passed on, because they can change what is measured and name nothing on the host.
PASSED_ON = _names("domainname expose hostname memory memory-swap shm-size sysctl")
PASSED_TO_PODMAN = _names("""
    cgroup-conf env-merge gidmap group-entry image-volume no-hostname no-hosts passwd passwd-entry
    personality read-only-tmpfs seccomp-policy shm-size-systemd systemd uidmap umask unsetenv
    unsetenv-all
""")

#: Left out in silence: they only say how the client behaves.
OF_THE_CLIENT = _names("""
    attach detach detach-keys disable-content-trust help interactive no-healthcheck quiet rm
    sig-proxy tty
""")

_LEFT_OUT = {
    "the sandbox has a name and labels of its own": "label label-file name replace",
    "the sandbox is started once, and removed at the end": """
        requires restart rmi sdnotify stop-signal stop-timeout timeout""",
    "it would write a file on the host": "cidfile conmon-pidfile pidfile",
    "it would use something real on the host": """
        cgroup-parent chrootdirs hosts-file hostuser init-path rdt-class tz""",
    "the sandbox's logs stay with the engine": "log-driver log-opt",
    "health checks are not run": """
        health-cmd health-interval health-log-destination health-max-log-count health-max-log-size
        health-on-failure health-retries health-start-interval health-start-period
        health-startup-cmd health-startup-interval health-startup-retries health-startup-success
        health-startup-timeout health-timeout""",
    "the image that the engine already has is measured": """
        arch authfile cert-dir creds decryption-key os platform pull retry retry-delay
        signature-policy tls-verify variant""",
    "it applies only where the policy has [network]": """
        add-host dns dns-option dns-search ip network-alias""",
    "the sandbox's network is its own": "ip6 link-local-ip mac-address",
    "no promise depends on it": """
        blkio-weight blkio-weight-device cpu-count cpu-percent cpu-period cpu-quota cpu-rt-period
        cpu-rt-runtime cpu-shares cpus cpuset-cpus cpuset-mems device-read-bps device-read-iops
        device-write-bps device-write-iops io-maxbandwidth io-maxiops isolation kernel-memory
        memory-reservation memory-swappiness oom-kill-disable oom-score-adj storage-opt""",
}
#: Left out, with the reason that the report gives.
LEFT_OUT = {name: reason for reason, names in _LEFT_OUT.items() for name in _names(names)}

_POD = "a pod brings namespaces, ports and mounts that the line does not show"
_DESCRIPTORS = "it hands the container open files or sockets of the host"
_RANGE = "it maps users through a range that only this host's files define"
#: Why each cannot be reproduced, and the promises that it blocks. With none, it blocks them all.
BLOCKED: dict[str, tuple[str, tuple[Promise, ...]]] = {
    "--link": ("it copies a real container's variables", (Promise.NO_VISIBLE_SECRETS,)),
    "--pod": (_POD, ()),
    "--pod-id-file": (_POD, ()),
    "--preserve-fd": (_DESCRIPTORS, MOUNT_PROMISES),
    "--preserve-fds": (_DESCRIPTORS, MOUNT_PROMISES),
    "--rootfs": ("it runs a real folder of the host in place of an image", ()),
    "--subgidname": (_RANGE, ()),
    "--subuidname": (_RANGE, ()),
    "--volumes-from": ("it mounts whatever a real container has mounted", MOUNT_PROMISES),
}

KNOWN = UNDERSTOOD | PASSED_ON | PASSED_TO_PODMAN | OF_THE_CLIENT | {*LEFT_OUT, *BLOCKED}
