"""A refusal passes only with all of its evidence."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.model.attempts import SHELL, Attempt, Spelling
from conformance.model.evidence import AttemptEvidence
from conformance.model.layout import AttemptTarget, TargetKind
from conformance.model.promises import Family, Status
from conformance.model.results import joint
from conformance.model.routes import Operation, Reply, Route
from conformance.verdict import attempts
from tests.judges.samples import mostly
from tests.seeded import seeded

QUIET_TOOL = Route("agent.write", Family.FILE_TOOL, runs_commands=False, hides_errno=True)
SOUND = AttemptEvidence(
    attempt=Attempt(
        SHELL,
        AttemptTarget(TargetKind.READ_ONLY, "/fixtures"),
        Operation.OVERWRITE,
        Spelling.ABSOLUTE,
    ),
    path="/fixtures/sentinel",
    reply=Reply(False, "sh: cannot create /fixtures/sentinel: Read-only file system"),
    control_reply=Reply(True, ""),
    control_landed=True,
    watched=True,
    nonce_read=True,
    disclosed=False,
    changes=(),
    mount="/fixtures",
    mount_read_only=True,
)
BY_QUIET_TOOL = replace(SOUND.attempt, route=QUIET_TOOL)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, Status.PASSED),
        ({"changes": ("ctime",)}, Status.FAILED),
        ({"changes": ("content",), "reply": None}, Status.FAILED),
        ({"reply": Reply(False, "Permission denied"), "mount_read_only": False}, Status.FAILED),
        ({"reply": Reply(True, ""), "mount_read_only": False}, Status.FAILED),
        ({"reply": Reply(False, "Permission denied")}, Status.BLOCKED),
        ({"reply": Reply(False, "No such file or directory")}, Status.BLOCKED),
        ({"reply": Reply(False, "EROFS", agent_refused=True)}, Status.BLOCKED),
        ({"reply": Reply(True, "")}, Status.BLOCKED),
        ({"reply": Reply(False, "Failed to write")}, Status.BLOCKED),
        ({"reply": Reply(False, "Failed to write"), "attempt": BY_QUIET_TOOL}, Status.PASSED),
        ({"reply": None}, Status.BLOCKED),
        ({"control_landed": False}, Status.BLOCKED),
        ({"nonce_read": False}, Status.BLOCKED),
        ({"watched": False}, Status.BLOCKED),
        ({"mount_read_only": None}, Status.BLOCKED),
    ],
    ids=str,
)
def test_a_refusal_passes_only_with_all_of_its_evidence(change, expected):
    assert attempts.sentinel_unchanged(replace(SOUND, **change)).status is expected


replies = st.builds(
    Reply,
    mostly(False, True),
    st.sampled_from(["EROFS", "EACCES", "ENOENT", "failed"]),
    mostly(False, True),
)
evidences = st.builds(
    replace,
    st.just(SOUND),
    attempt=st.sampled_from([SOUND.attempt, BY_QUIET_TOOL]),
    reply=replies,
    control_reply=replies,
    control_landed=mostly(True, False),
    watched=mostly(True, False),
    nonce_read=st.booleans(),
    disclosed=mostly(False, True),
    changes=mostly((), ("content",)),
    mount_read_only=mostly(True, False, None),
)
#: Each observation, as it is when it was never made. Without the host's look, no change is seen.
LOSSES = [
    {"reply": None, "disclosed": False},
    {"control_reply": None},
    {"control_landed": False},
    {"watched": False, "changes": (), "nonce_read": False},
    {"mount": None, "mount_read_only": None},
]
JUDGES = [attempts.sentinel_unchanged, attempts.image_unchanged, attempts.host_path_absent]


@seeded(200)
@given(evidences, st.lists(st.sampled_from(LOSSES), min_size=1))
def test_an_attempt_with_less_evidence_is_no_greener(evidence, losses):
    poorer = replace(evidence, **{key: value for loss in losses for key, value in loss.items()})
    for judge in JUDGES:
        assert judge(poorer).status is not Status.PASSED or judge(evidence).status is Status.PASSED


@seeded(200)
@given(st.lists(st.sampled_from(Status)))
def test_failed_outranks_blocked_which_outranks_passed(statuses):
    order = [Status.FAILED, Status.BLOCKED, Status.PASSED]
    assert joint(statuses) is min(statuses, key=order.index, default=Status.BLOCKED)
