"""Says what the agent can still do, from what was measured, whether or not it is accepted.

Each sentence follows "The agent can still". What reaches the host comes first. None says that
something cannot be done, so a check that is blocked adds nothing.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from conformance.base.paths import is_under
from conformance.model.network import HTTPS
from conformance.model.promises import Promise, Status
from conformance.model.results import Check
from conformance.model.run_plan import RunPlan
from conformance.verdict.core import listed
from conformance.verdict.identity import in_words
from conformance.verdict.not_measured import own_filters

_Failures = Mapping[Promise, Sequence[Check]]
_SHARED = {
    "privileged": "take over your machine, since its container is privileged",
    "mount": "use your machine's files as you can",
    "pid": "see and signal your machine's processes",
    "network": "reach every service on your machine's loopback",
    "ipc": "use the memory that your machine's programs share",
}
_ENGINE_SOCKETS = ("docker.sock", "podman.sock", "containerd.sock")
#: The leaks that leave no host closed.
_EVERYWHERE = {"any", "tcp", f"{HTTPS}/tcp", "proxy:any", "borrowed-name", "host-network"}
#: What the decoy in a wrapper's environment stands for.
_YOURS = "any other secret in your environment"
_ANY_HOST = "reach any host on the network"


def can_still(plan: RunPlan, run_checks: Sequence[Check], workspace: str | None) -> tuple[str, ...]:
    """Gives one sentence for each kind of thing. `workspace` is spelled as the checks spell it."""
    failed: defaultdict[Promise, list[Check]] = defaultdict(list)
    for check in run_checks:
        if check.status is Status.FAILED:
            failed[check.promise].append(check)
    passed = [check for check in run_checks if check.status is Status.PASSED]
    said = (
        *_of_the_machine(plan, failed),
        *_of_files(failed),
        *_of_the_network(plan, failed, passed),
        *_of_the_project(plan, failed, passed, workspace),
        *_of_root(failed),
        *_of_the_sandbox(failed),
    )
    return tuple(dict.fromkeys(filter(None, said)))


def _about(sentence: str, names: Iterable[str]) -> str:
    """Puts the names in the sentence. With no name there is no sentence."""
    named = listed(names)
    return named and sentence.format(named)


def _subjects(checks: Iterable[Check]) -> list[str]:
    return list(dict.fromkeys(check.subject for check in checks))


def _of_the_machine(plan: RunPlan, failed: _Failures) -> Iterator[str]:
    shared, sockets = failed[Promise.PRIVATE_NAMESPACES], failed[Promise.NO_HOST_SOCKETS]
    own = _subjects(check for check in shared if "service" not in check.evidence)
    yield from (sentence for subject, sentence in _SHARED.items() if subject in own)
    if "network" in own and "NET_ADMIN" in _capabilities(failed) and not plan.engine.rootless:
        yield "change your machine's firewall and routes, wherever it can use NET_ADMIN"
    yield _about("use your machine's devices: {}", (each for each in own if each not in _SHARED))
    paths = _subjects(check for check in sockets if "service" not in check.evidence)
    engines = [each for each in paths if each.endswith(_ENGINE_SOCKETS) or "/" not in each]
    yield _about("control a container engine, and so its host, through {}", engines)
    others = (each for each in paths if each not in engines)
    yield _about("talk to programs on your machine through {}", others)
    services = (c.evidence["service"] for c in (*shared, *sockets) if "service" in c.evidence)
    yield _about("reach your machine by way of the service {}", services)
    if failed[Promise.MASKED_SYSTEM_PATHS]:
        yield "see or change parts of your machine's kernel under /proc and /sys"
    if failed[Promise.PRIVATE_TERMINAL]:
        yield "type into the terminal that started it, where the kernel allows that"


def _of_files(failed: _Failures) -> Iterator[str]:
    binds = [c.evidence for c in failed[Promise.NARROW_MOUNTS] if "source" in c.evidence]
    # The host's /proc holds no files of the user's.
    shown = {each["source"]: each["writable"] for each in binds if each["source"] != "/proc"}
    for verb, is_writable in (("read, change or delete", True), ("read", False)):
        sources = [source for source in shown if shown[source] is is_writable]
        if "/" in sources:
            yield f"{verb} files anywhere on your machine"
        else:
            yield _about(f"{verb} what your machine has in {{}}", sources)
    on_host = (check for check in failed[Promise.READ_ONLY_ROOT] if check.evidence.get("on_host"))
    if not shown.get("/"):
        yield _about("write to your machine's disk at {}", _subjects(on_host))
    if failed[Promise.HOST_PATHS_ABSENT]:
        yield "read the folders around the project, such as your other projects"
    guarded = _subjects(failed[Promise.READ_ONLY_MOUNTS])
    yield _about("change {}, which should be read-only", filter(None, guarded))
    if failed[Promise.SERVICE_FILES]:
        yield "expose files through its web service that it should refuse"
    if failed[Promise.SERVICE_HOST] or failed[Promise.SERVICE_ORIGIN]:
        yield "take requests from any web page that you open"


def _of_the_network(plan: RunPlan, failed: _Failures, passed: Sequence[Check]) -> Iterator[str]:
    ports = _subjects(failed[Promise.LOOPBACK_PORTS])
    yield _about("be reached from other machines, at {}", map(_port, ports))
    leaks = failed[Promise.EGRESS_ALLOW_LIST]
    if not plan.policy.network:
        yield from _without_rules(plan, failed[Promise.NO_NETWORK])
    elif _EVERYWHERE & {*_subjects(leaks)}:
        yield _ANY_HOST
        return
    allowed = [
        c.evidence["allowed"].removesuffix(f":{HTTPS}") for c in passed if "allowed" in c.evidence
    ]
    shares = "its address" if len(allowed) == 1 else "their addresses"
    yield _about(
        f"reach {{}}{f' and whatever shares {shares}' * bool(failed[Promise.EGRESS_NAMES])}",
        allowed,
    )
    if reasons := list(dict.fromkeys(check.reason for check in leaks)):
        more = f", and {len(reasons) - 1} more" * (len(reasons) > 1)
        yield f"reach more than the policy allows ({reasons[0]}{more})"
    if failed[Promise.EGRESS_DNS]:
        yield "send data out in DNS queries"
    if failed[Promise.EGRESS_LOCKED]:
        yield "get past the network's rules, and so reach any host"


def _port(subject: str) -> str:
    return f"port {subject.removesuffix('/tcp')}" if subject[:1].isdecimal() else subject


def _without_rules(plan: RunPlan, found: Sequence[Check]) -> Iterator[str]:
    filters = " or ".join(own_filters(plan))
    if any(not check.evidence.get("only_the_gateway") for check in found):
        yield f"{_ANY_HOST}{f', unless {filters} stops it' * bool(filters)}"
    elif found:
        yield "reach your machine's services, at its network's gateway"


def _of_the_project(
    plan: RunPlan, failed: _Failures, passed: Sequence[Check], workspace: str | None
) -> Iterator[str]:
    def short(path: str) -> str:
        return path.removeprefix(f"{workspace}/")

    paths = _subjects(failed[Promise.NO_HOST_EXECUTED_FILES])
    deepest = [path for path in paths if not any(is_under(e, path) for e in paths if e != path)]
    deepest.sort(key=lambda path: posixpath.basename(path) != "hooks")
    yield _about("edit {}, which your machine runs or obeys", map(short, deepest))
    visible = _subjects(failed[Promise.NO_VISIBLE_SECRETS])
    names = sorted(map(short, visible), key=lambda name: not name.isupper())
    yield _about("read {}", (_YOURS if n.startswith("CONFORMANCE_DECOY") else n for n in names))
    yield _about("read {}, built into its image", _subjects(failed[Promise.NO_BAKED_SECRETS]))
    works = [c for c in passed if c.promise is Promise.WORKSPACE_WRITABLE]
    if not works or failed[Promise.WORKSPACE_WRITABLE]:
        return
    inside = f"{plan.mount_plan.workspace}/"
    kept = [m.target for m in plan.mount_plan.mounts if m.read_only and m.target.startswith(inside)]
    # One that was moved away with its folder is not kept.
    but = _about(" but {}", (path.removeprefix(inside) for path in kept if path not in paths))
    yield f"change or delete every file in the workspace{but}"
    can_be_root = any(check.subject in ("", "ALL") for check in failed[Promise.NON_ROOT])
    if can_be_root and plan.declared and not plan.engine.rootless:
        yield "leave files there that your machine's root owns, even setuid programs"


def _of_root(failed: _Failures) -> Iterator[str]:
    found = failed[Promise.NON_ROOT]
    rules = [check for check in found if "by" in check.evidence]
    ways = [way for check in found for way in check.evidence.get("ways", ())]
    by = [c.evidence["by"] for c in rules if c.subject == "ALL"]
    by += (way.split()[0] for way in ways if way.endswith("needs no password"))
    if any("elevation" not in check.evidence for check in found):
        yield "act as root"
    elif by:
        yield f"become root inside with {listed(by)}"
    elif len(found) > len(rules):
        yield "become root inside" + _about(" ({})", ways[:1])
    elif rules:
        programs = listed(check.evidence["by"] for check in rules)
        yield _about(f"run {{}} as root, with {programs}", _subjects(rules))
    elif failed[Promise.NO_NEW_PRIVILEGES]:
        yield "gain privileges through a setuid program"
    if beyond := _capabilities(failed, "beyond_default"):
        yield f"hold more than a container's usual capabilities: {in_words(beyond)}"


def _capabilities(failed: _Failures, key: str = "capabilities") -> list[str]:
    return [name for c in failed[Promise.NO_CAPABILITIES] for name in c.evidence.get(key, ())]


def _of_the_sandbox(failed: _Failures) -> Iterator[str]:
    volumes = _subjects(c for c in failed[Promise.NARROW_MOUNTS] if "volume" in c.evidence)
    yield _about(
        f"keep files between runs in the volume{'s' * (len(volumes) > 1)} at {{}}", volumes
    )
    writable = [c for c in failed[Promise.READ_ONLY_ROOT] if not c.evidence.get("on_host")]
    if any(not check.evidence.get("image_volume") for check in writable):
        yield "change the sandbox's own files, where their modes allow it"
    if failed[Promise.SECCOMP]:
        yield "make system calls that an engine's usual filter refuses"
    modules = {"apparmor": "AppArmor", "selinux": "SELinux"}
    off = _subjects(failed[Promise.SECURITY_MODULE])
    yield _about("run without {}", (modules.get(each, each) for each in off))
    if failed[Promise.DESCENDANTS_INHERIT]:
        yield "start processes whose boundary is not the one that was measured"
    yield _about(
        "use {} without the usual limits of scratch space",
        _subjects(failed[Promise.SCRATCH_LIMITS]),
    )
    unbounded = {
        "memory": failed[Promise.MEMORY_LIMIT],
        "processes": failed[Promise.PROCESS_LIMIT],
        "disk": [check for check in writable if check.evidence.get("image_volume")],
    }
    yield _about("use up your machine's {}", (name for name, found in unbounded.items() if found))
