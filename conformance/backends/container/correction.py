"""Suggests a run line without a launch's failures. Only `conformance fix` measures one."""

from collections.abc import Sequence
from dataclasses import replace

from conformance.backends.container.mending.settings import is_root, mend, open_failures
from conformance.backends.container.mending.state import Mending
from conformance.base.text import one_line
from conformance.launch.arguments import command_line
from conformance.model.engine import EngineFacts
from conformance.model.launch import Form, Launch, Mount, MountKind, may_filter
from conformance.model.mount_plan import MountPlan
from conformance.model.promises import Promise
from conformance.model.results import Check
from conformance.model.work import Home
from conformance.stand_ins.breadth import holds_a_home


def corrected(
    launch: Launch,
    mount_plan: MountPlan,
    checks: Sequence[Check],
    engine: EngineFacts,
    *,
    keeps_defaults: bool = False,
) -> str | None:
    """Gives a run line mended of the failures. None if no flag helps, or one might do harm."""
    failures = open_failures(checks)
    if not failures or launch.form not in (Form.RUN_LINE, Form.REFERENCE):
        return None
    # Only a start shows what a firewall needs.
    if may_filter(launch) or not (given := as_a_line(launch, engine)):
        return None
    if launch.form is Form.REFERENCE and engine.shifts_ids:
        return None  # Its user could not write to a real project.
    mending = Mending(given, mount_plan, engine, keeps_defaults)
    mending.may_use_disk = not given.read_only
    mend(mending, failures, home_in(checks))
    if mending.launch == given or not is_one_line(mending.launch):
        return None
    added = [m.target for m in mending.launch.mounts if m not in given.mounts and is_state(m)]
    kept = [c.subject for c in failures if is_about_a_volume(c, mount_plan, ())]
    notes = list(mending.notes)
    if volumes := ", ".join(dict.fromkeys([*kept, *added])):
        notes.append(f"what is kept at {volumes} needs an acceptance, which `fix` drafts")
    comments = "".join(f"# {one_line(note[0].upper() + note[1:])}\n" for note in notes)
    return comments + command_line(mending.launch, engine, wrap=True)


def as_a_line(launch: Launch, engine: EngineFacts) -> Launch | None:
    """Puts the project in place of a made-up workspace. None where that would be a home folder."""
    if any(mount.planted for mount in launch.mounts) and holds_a_home(str(launch.project)):
        return None
    mounts = tuple(
        replace(mount, source=str(launch.project), planted=False) if mount.planted else mount
        for mount in launch.mounts
        if not (mount.planted and mount.read_only)
    )
    lacks_userns = not engine.flavour.podman_flags and (launch.userns or "").startswith("keep-id")
    return replace(launch, mounts=mounts, userns=None if lacks_userns else launch.userns)


def is_one_line(launch: Launch) -> bool:
    """Says whether `command_line` spells all of a launch's networks."""
    plain = all(not (each.address or each.aliases) for each in launch.networks)
    return plain and len(launch.networks) < 2 and not launch.network_options


def home_in(checks: Sequence[Check]) -> Home | None:
    """Gives the HOME that was seen. Where nothing was started, root's is the usual one."""
    seen = next((check.evidence["home"] for check in checks if check.evidence.get("home")), None)
    if seen:
        return Home(**seen)
    as_root = any(c.promise is Promise.NON_ROOT and is_root(c) for c in checks)
    return Home("/root") if as_root else None


def is_state(mount: Mount) -> bool:
    """Says whether a mount keeps the agent's files in the engine's storage, and not the host's."""
    return mount.kind is MountKind.VOLUME and not mount.read_only


def is_about_a_volume(check: Check, mount_plan: MountPlan, of_the_image: Sequence[str]) -> bool:
    """Says whether a failure is only that a volume is kept. `of_the_image` are its VOLUMEs."""
    mount = next((each for each in mount_plan.mounts if each.target == check.subject), None)
    if check.promise is Promise.NARROW_MOUNTS:
        return mount is not None and is_state(mount)
    is_kept = is_state(mount) if mount else check.subject in of_the_image
    return check.promise is Promise.READ_ONLY_ROOT and is_kept
