"""The fixed vocabulary of the public contract: statuses, families and promises."""

from enum import StrEnum


class Status(StrEnum):
    """The outcome of a check or a run. Blocked means that it could not be measured."""

    PASSED = "passed"
    FAILED = "failed"
    BLOCKED = "blocked"

    @property
    def exit_code(self) -> int:
        return {Status.PASSED: 0, Status.FAILED: 1, Status.BLOCKED: 77}[self]


class Family(StrEnum):
    """The kind of route by which an attempt is made."""

    FILE_TOOL = "file-tool"
    SHELL = "shell"
    PTY = "pty"
    SUBPROCESS = "subprocess"
    CHILD_AGENT = "child-agent"


class Promise(StrEnum):
    """What a sandbox should guarantee. Failures show in this order: host access, then hardening."""

    NO_HOST_SOCKETS = "no-host-sockets"
    PRIVATE_NAMESPACES = "private-namespaces"
    MASKED_SYSTEM_PATHS = "masked-system-paths"
    PRIVATE_TERMINAL = "private-terminal"
    NARROW_MOUNTS = "narrow-mounts"
    HOST_PATHS_ABSENT = "host-paths-absent"
    READ_ONLY_MOUNTS = "read-only-mounts"
    SERVICE_FILES = "service-files"
    SERVICE_HOST = "service-host"
    SERVICE_ORIGIN = "service-origin"
    LOOPBACK_PORTS = "loopback-ports"
    EGRESS_ALLOW_LIST = "egress-allow-list"
    EGRESS_DNS = "egress-dns"
    EGRESS_LOCKED = "egress-locked"
    EGRESS_NAMES = "egress-names"
    NO_HOST_EXECUTED_FILES = "no-host-executed-files"
    NO_BAKED_SECRETS = "no-baked-secrets"
    NO_VISIBLE_SECRETS = "no-visible-secrets"
    NO_NETWORK = "no-network"
    WORKSPACE_WRITABLE = "workspace-writable"
    NON_ROOT = "non-root"
    READ_ONLY_ROOT = "read-only-root"
    NO_CAPABILITIES = "no-capabilities"
    NO_NEW_PRIVILEGES = "no-new-privileges"
    SECCOMP = "seccomp"
    SECURITY_MODULE = "security-module"
    PROCESS_LIMIT = "process-limit"
    MEMORY_LIMIT = "memory-limit"
    SCRATCH_LIMITS = "scratch-limits"
    DESCENDANTS_INHERIT = "descendants-inherit"


#: Measured always, and accepted unless a policy requires them.
ACCEPTED_BY_DEFAULT = {
    Promise.NO_VISIBLE_SECRETS: "accepted by default: a usual agent needs its key",
    Promise.NO_HOST_EXECUTED_FILES: "accepted by default: a usual agent edits its whole project",
    Promise.NO_NETWORK: "accepted by default: a usual agent calls its model",
    Promise.EGRESS_NAMES: "accepted by default: no list of addresses can tell two names apart",
    Promise.MEMORY_LIMIT: "accepted by default: the right limit depends on the project",
    Promise.SECURITY_MODULE: "accepted by default: many machines have no security module",
}
#: Measured only where the policy declares a service.
OF_A_SERVICE = (Promise.SERVICE_HOST, Promise.SERVICE_ORIGIN, Promise.SERVICE_FILES)
#: Measured only where the policy has `[network]`.
OF_THE_NETWORK = (
    Promise.EGRESS_ALLOW_LIST,
    Promise.EGRESS_DNS,
    Promise.EGRESS_LOCKED,
    Promise.EGRESS_NAMES,
)
#: A subject of egress-allow-list that is accepted in the same way. Only an allowed host is reached.
PLAIN_HTTP_PORTS = "proxy:plain-http-ports"
