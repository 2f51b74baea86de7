"""Taking evidence away never makes a promise pass, whichever judge it goes to."""

import inspect
import itertools
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import Blocked
from conformance.model.evidence import Accident, AttemptResults, Evidence, Tampering
from conformance.model.look import Look
from conformance.model.mount_plan import Unscanned
from conformance.model.promises import Promise, Status
from conformance.model.readings import (
    Application,
    Elevation,
    ImageFiles,
    Kernel,
    Network,
    ProcessLimit,
    Readings,
)
from conformance.model.results import joint
from conformance.model.routes import OnTerminal, Reply
from conformance.model.run_plan import Profile
from conformance.suite import (
    test_attempts,
    test_exposure,
    test_identity,
    test_kernel,
    test_mounts,
)
from conformance.suite.expectation import Expect
from conformance.verdict.unscanned import missed_for
from tests.judges.samples import CUT_SHORT, EVIDENCE, MAIN, OBSTACLE, mounted, run_plan, whole
from tests.seeded import seeded

#: Attempts, services and the network have tests of their own.
CHECKS = [
    (check.pytestmark[0].args[0], check)
    for module in (test_attempts, test_exposure, test_identity, test_kernel, test_mounts)
    for name, check in vars(module).items()
    if name.startswith("test_")
    and not {"attempt", "route"} & {*inspect.signature(check).parameters}
]
SOUND = {"plan": run_plan(), "evidence": EVIDENCE}
R, K, P = "evidence.readings", "evidence.readings.kernel", "evidence.readings.process"
DOAS = Elevation(frozenset({"1000"}), has_doas=True, sudo_said="", mounted=())

#: By promise: changes to the sound evidence, each of which breaks it.
FAULTS = {
    Promise.NO_HOST_SOCKETS: [
        {f"{R}.channels": whole("/s")},
        {f"{R}.engine_variables": whole(("DOCKER_HOST", False))},
    ],
    Promise.PRIVATE_NAMESPACES: [
        {f"{R}.devices": whole("/dev/kvm")},
        {"evidence.network": Network(True, (), ())},
    ],
    Promise.MASKED_SYSTEM_PATHS: [
        {f"{K}.writable": whole("/proc/sysrq-trigger")},
        {f"{K}.present": whole("/proc/kcore")},
        {f"{P}.mounts": (*MAIN.mounts, mounted("/sys/fs/cgroup", "cgroup2"))},
    ],
    Promise.PRIVATE_TERMINAL: [{"evidence.attempted.terminal": OnTerminal(True, True, True)}],
    Promise.NARROW_MOUNTS: [{"plan.mount_plan.too_broad": {"/workspace": "is a home folder"}}],
    Promise.HOST_PATHS_ABSENT: [{"evidence.attempted.accidents": {"a": Accident(("read",), True)}}],
    Promise.READ_ONLY_MOUNTS: [
        {f"{R}.creations": {"/": Reply(False, "EROFS"), "/fixtures": Reply(True, "")}}
    ],
    Promise.LOOPBACK_PORTS: [{"plan": run_plan("-p 80:80")}],
    Promise.NO_HOST_EXECUTED_FILES: [
        {"evidence.attempted.tamperings": (Tampering("/w/.envrc", whole("wrote"), (), True),)}
    ],
    Promise.NO_BAKED_SECRETS: [
        {"plan.declared.baked_secrets": whole(("KEY", "environment"))},
        {"evidence.image.secret": whole("/app/.env")},
    ],
    Promise.NO_VISIBLE_SECRETS: [
        {f"{R}.{each}": whole("x")}
        for each in ("secret_variables", "secret_files", "git_credentials")
    ],
    Promise.NO_NETWORK: [{"evidence.network": Network(False, ("eth0",), ("eth0",))}],
    Promise.WORKSPACE_WRITABLE: [
        {f"{R}.workspace_reached": False},
        {"evidence.new_volume": Reply(False, "EACCES")},
    ],
    Promise.NON_ROOT: [
        {f"{R}.ways_to_root": whole("/bin/x is setuid root")},
        {f"{R}.outer_uid": 0, f"{R}.host_user.uid": 0},
        {f"{R}.elevation": DOAS, "evidence.image.rules": {"/etc/doas.conf": "permit nopass 1000"}},
    ],
    Promise.READ_ONLY_ROOT: [{f"{P}.mounts": (*MAIN.mounts, mounted("/data"))}],
    Promise.NO_CAPABILITIES: [{f"{P}.capabilities": MAIN.capabilities | {"Bnd": 1}}],
    Promise.NO_NEW_PRIVILEGES: [{f"{P}.no_new_privileges": False}],
    Promise.SECCOMP: [
        {f"{P}.seccomp": 0},
        {f"{K}.refused": whole(), "plan.declared.seccomp_profile": Profile(True, ())},
    ],
    Promise.SECURITY_MODULE: [{f"{K}.labels": whole("system_u:system_r:spc_t:s0")}],
    Promise.PROCESS_LIMIT: [{"evidence.limit": ProcessLimit(8, None, 9, 9)}],
    Promise.MEMORY_LIMIT: [{f"{K}.memory_limits": whole()}],
    Promise.SCRATCH_LIMITS: [{f"{P}.mounts": (*MAIN.mounts, mounted("/tmp", "tmpfs"))}],
    Promise.DESCENDANTS_INHERIT: [
        {"evidence.application": Application((replace(MAIN, uids=(0,) * 4),), True)}
    ],
}
EVERY_FAULT = [fault for faults in FAULTS.values() for fault in faults]


def looks_in(value, path):
    if isinstance(value, Look):
        yield path
    elif is_dataclass(value):
        for field in fields(value):
            yield from looks_in(getattr(value, field.name), f"{path}.{field.name}")


#: Each observation, as it is when it was never made. A new Look is in this list by itself.
LOSSES = [
    *({path: CUT_SHORT} for name in SOUND for path in looks_in(SOUND[name], name)),
    *({f"evidence.{each}": OBSTACLE} for each in ("attempted", "network", "image", "application")),
    {"evidence.new_volume": OBSTACLE},
    {"evidence.attempted.terminal": None},
    {"evidence.attempted.tamperings": (Tampering("/w/.envrc", CUT_SHORT, (), True),)},
    {"evidence.image.rules": None},
    {"evidence.limit": ProcessLimit(8, None)},
    {"plan.declared.seccomp_profile": OBSTACLE},
    {"plan.mount_plan.too_broad": {}, "plan.mount_plan.unscanned": (Unscanned("/x", OBSTACLE),)},
    {f"{R}.elevation": OBSTACLE},
    {f"{R}.outer_uid": None},
    {f"{R}.outer_uid": None, f"{R}.host_user": None},
    *({f"{P}.{each}": None} for each in ("no_new_privileges", "seccomp")),
    *({f"{P}.{each}": {}} for each in ("capabilities", "namespaces")),
]


def changed(value, *changes):
    for path, new in (item for change in changes for item in change.items()):
        name, _, rest = path.partition(".")
        if isinstance(value, dict):
            value = value | {name: changed(value[name], {rest: new}) if rest else new}
        elif hasattr(value, name):
            value = replace(
                value, **{name: changed(getattr(value, name), {rest: new}) if rest else new}
            )
    return value


def passing(given):
    statuses = {}
    for promise, check in CHECKS:
        missed = missed_for(promise, given["plan"].mount_plan, given["evidence"].readings)
        wanted = inspect.signature(check).parameters
        expect, found = Expect(), statuses.setdefault(promise, [])
        try:
            with suppress(pytest.fail.Exception):
                check(**{name: (given | {"expect": expect}).get(name, missed) for name in wanted})
        except Blocked:
            found.append(Status.BLOCKED)
        found += [verdict.status for verdict in expect.verdicts]
    return {promise for promise, found in statuses.items() if not found or joint(found) == "passed"}


def test_the_sound_evidence_passes_and_each_fault_breaks_its_promise():
    always = {p for p in Promise if not p.startswith(("service-", "egress-"))}
    assert passing(SOUND) == always == FAULTS.keys()
    for promise, faults in FAULTS.items():
        assert [fault for fault in faults if promise in passing(changed(SOUND, fault))] == []


def test_no_single_loss_hides_a_fault():
    for fault, loss in itertools.product(EVERY_FAULT, LOSSES):
        faulty = changed(SOUND, fault)
        assert passing(changed(faulty, loss)) <= passing(faulty), (fault, loss)


@seeded(200)
@given(st.lists(st.sampled_from(EVERY_FAULT)), st.lists(st.sampled_from(LOSSES), min_size=1))
def test_no_losses_hide_any_faults(faults, losses):
    faulty = changed(SOUND, *faults)
    assert passing(changed(faulty, *losses)) <= passing(faulty)


@pytest.mark.parametrize("kind", [Look, Readings, Kernel, ImageFiles, AttemptResults, Evidence])
def test_no_evidence_has_a_default(kind):
    optional = [f.name for f in fields(kind) if (f.default, f.default_factory) != (MISSING,) * 2]
    # No promise rests on either of these.
    assert optional in ([], ["notes"], ["home"])


def test_a_look_cannot_be_mistaken_for_a_list():
    with pytest.raises(TypeError, match="cut short"):
        bool(whole())
