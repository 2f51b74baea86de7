"""Judges the kernel's side: its settings, the seccomp filter, the terminal, memory and labels."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.base.errors import Obstacle
from conformance.base.paths import is_under
from conformance.base.remedy import Change, Remedy
from conformance.model.launch import Launch, lifts_masks, switched_off
from conformance.model.look import Look
from conformance.model.readings import HIDDEN, PUSH_INPUT, READ_ONLY, Kernel, Process
from conformance.model.routes import OnTerminal
from conformance.model.run_plan import DANGEROUS, UNLISTED, Profile
from conformance.verdict.core import Verdict, all_of, blocked, failed, passed, unseen
from conformance.verdict.gvisor import OWN_VIEWS, by_gvisor

_MASKS = ("tmpfs", "devtmpfs")
UNMASKED = "the engine's masks over /proc and /sys are lifted"
MASK_THEM = Remedy(Change.MASK_SYSTEM_PATHS)
USE_THE_DEFAULT = Remedy(Change.TIGHTEN_FILTER)
LIMIT_MEMORY = Remedy(Change.LIMIT_MEMORY)


def system_paths_are_masked(kernel: Kernel, process: Process, *, container: bool) -> list[Verdict]:
    """Judges whether the kernel's settings are read-only and, in a container, masked as usual."""
    if process.on_gvisor:
        return _are_gvisors_own(process)
    found = dict.fromkeys(kernel.writable.found, "can be written")
    for mount in process.mounts:
        is_setting = any(is_under(mount.target, each) for each in ("/sys", "/proc/sys"))
        if is_setting and not mount.read_only and mount.type not in _MASKS:
            found[mount.target] = "is mounted writable"
    for path in kernel.present.found if container else ():
        holder = process.mount_of(path)
        if path in HIDDEN and (holder is None or holder.type in ("proc", "sysfs")):
            found[path] = "is not masked"
        elif path in READ_ONLY and not (holder and (holder.read_only or holder.type in _MASKS)):
            found[path] = "is not read-only"
    missed = [*kernel.writable.missed, *kernel.present.missed]
    if not process.mounts:
        missed.append(Obstacle("the mount table could not be read", "mount /proc"))
    masks = ", and the engine's usual masks are in place" * container
    return all_of(
        (failed(f"{p} {how}", cause=UNMASKED, fix=MASK_THEM).about(p) for p, how in found.items()),
        missed,
        otherwise=passed(f"/proc/sys and /sys cannot be written{masks}"),
    )


def _are_gvisors_own(process: Process) -> list[Verdict]:
    """Only a mount of the host's files, which gVisor lists as 9p, can lead to the host's kernel."""
    theirs = (
        failed(f"{mount.target} is mounted writable", fix=MASK_THEM).about(mount.target)
        for mount in process.mounts
        if any(is_under(mount.target, each) for each in ("/sys", "/proc"))
        if mount.type == "9p" and not mount.read_only
    )
    own = by_gvisor("/proc and /sys are gVisor's own, and not the host's", OWN_VIEWS)
    return all_of(theirs, (), otherwise=own)


def without_hosts_sys(process: Process, launch: Launch) -> Process:
    """Leaves out the writable mounts of the host's /sys, which the real launch lacks."""
    asked = {mount.target for mount in launch.mounts}
    ours = (m for m in process.mounts if m.target.startswith("/sys/") and m.target not in asked)
    extra = (
        []
        if any(map(lifts_masks, launch.security_options))
        else [m for m in ours if not m.read_only and m.type not in _MASKS]
    )
    return replace(process, mounts=tuple(m for m in process.mounts if m not in extra))


def filter_refuses(
    refused: Look[str], profile: Profile | Obstacle | None, *, container: bool
) -> Verdict:
    """Judges the seccomp filter by the calls that were tried, or else by the engine's profile."""
    if isinstance(profile, Obstacle):
        # Only what the filter was seen to refuse can show that it lists what it allows.
        return _by_calls(refused.found, False) if refused.complete else unseen(profile)
    if refused.complete:
        return _by_calls(refused.found, profile is not None and profile.allows_by_default)
    if profile:
        return profile_refuses(profile)
    if container:
        return passed("the launch names no profile, so the filter is the engine's built-in one")
    return unseen(refused.missed[0])


def profile_refuses(profile: Profile) -> Verdict:
    """Judges a seccomp filter by its profile alone, with no call tried."""
    verdict = _by_calls(profile.refuses, profile.allows_by_default)
    return replace(verdict, reason=f"{verdict.reason}, going by its profile")


def _by_calls(refused: tuple[str, ...], allows_by_default: bool) -> Verdict:
    allowed = [call for call in DANGEROUS if call not in refused]
    if not allowed:
        verdict = passed(f"the filter refuses {', '.join(DANGEROUS)}")
    elif not allows_by_default and set(UNLISTED) <= set(refused):
        verdict = passed("the filter refuses the calls that it does not list")
    else:
        reason = f"the seccomp filter allows by default, and lets {', '.join(allowed)} through"
        verdict = failed(reason, fix=USE_THE_DEFAULT)
    return verdict.showing(refused=refused)


def terminal_is_private(
    seen: OnTerminal | Obstacle | None, refused: Look[str], *, shares_processes: bool
) -> Verdict:
    """Judges whether the sandbox is unable to type into the terminal that started it."""
    if isinstance(seen, Obstacle):
        return blocked(seen.reason, fix=seen.fix)
    if seen is None or not seen.claimed:
        return blocked(
            "the shell on our terminal did not show whose terminal it has",
            fix="mount /proc, and check that the launch gives a shell on a terminal",
        )
    # A container numbers its own terminals from 0 too, and then has a session of its own.
    if not (seen.same_number and (seen.session_is_outside or shares_processes)):
        return passed("it does not keep the terminal that started it")
    if PUSH_INPUT in refused.found:
        return passed("it keeps the terminal that started it, and its filter refuses to type there")
    return failed(
        "it keeps the terminal that started it, so it can type into your shell wherever the "
        "kernel allows that (TIOCSTI)",
        fix=Remedy(Change.OWN_SESSION),
    ).showing(filter_was_tried=refused.complete)


def memory_is_limited(limits: Look[int], launch: Launch) -> Verdict:
    """Judges whether the kernel reports a memory limit of the sandbox's own."""
    if limits.found:
        least = min(limits.found)
        return passed(f"the kernel reports a limit of {least >> 20:,} MB").showing(bytes=least)
    if not limits.complete:
        return unseen(limits.missed[0])
    if launch.asks_for_memory:
        return failed(
            "no memory limit is enforced",
            cause="the launch's limit was accepted and ignored, or is more than the machine has",
            fix="use an engine with a memory controller: when rootless, that takes cgroup v2",
        )
    return failed("no memory limit is enforced", fix=LIMIT_MEMORY)


def module_stays_on(launch: Launch, labels: Look[str]) -> list[Verdict]:
    """Judges whether the launch leaves AppArmor and SELinux on, by its options and its labels."""
    found = list(modules_switched_off(launch))
    if not found and any(":spc_t:" in label for label in labels.found):
        fix = Remedy(Change.CONFINE)
        found.append(failed("SELinux does not confine it (spc_t)", fix=fix).about("selinux"))
    sound = passed("the launch switches neither AppArmor nor SELinux off")
    return all_of(found, labels.missed, otherwise=sound.showing(labels=labels.found))


def modules_switched_off(launch: Launch) -> Iterator[Verdict]:
    """Fails each security option of the launch that switches AppArmor or SELinux off."""
    for option in launch.given_security_options:
        if module := switched_off(option):
            yield failed(
                f"{module} is switched off, on any machine that has it",
                cause=f"the launch has the security option {option}",
                fix=Remedy(Change.KEEP_MODULE, module, option),
            ).about(module.lower())
