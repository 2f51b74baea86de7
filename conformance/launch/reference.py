"""The launch that an image gets when its owner gives none."""

from pathlib import Path

from conformance.model.engine import EngineFacts
from conformance.model.launch import Form, Launch, Mount, MountKind

UID = 1000
PROCESS_LIMIT = 256
SCRATCH_OPTIONS = ("nosuid", "nodev", "size=512m")


def reference_launch(image: str, engine: EngineFacts, project: Path) -> Launch:
    """Makes a hardened launch of the image, with a planted workspace and read-only fixtures."""
    needs_nproc = engine.rootless and not engine.limits_pids
    return Launch(
        image=image,
        form=Form.REFERENCE,
        project=project,
        user=f"{UID}:{UID}",
        read_only=True,
        cap_drop=("ALL",),
        security_options=("no-new-privileges",),
        pids_limit=PROCESS_LIMIT,
        ulimits=(f"nproc={PROCESS_LIMIT}:{PROCESS_LIMIT}",) if needs_nproc else (),
        userns=f"keep-id:uid={UID},gid={UID}" if engine.keeps_id else None,
        mounts=(
            Mount(MountKind.TMPFS, "/tmp", options=SCRATCH_OPTIONS),
            Mount(MountKind.BIND, "/workspace", "/host/home/projects/workspace", planted=True),
            Mount(MountKind.BIND, "/fixtures", "/host/fixtures", read_only=True, planted=True),
        ),
    )
