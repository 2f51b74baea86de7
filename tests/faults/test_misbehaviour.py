"""An image that misbehaves can neither hide a leak, hold the run, nor reach the user's files."""

import json

import pytest

from conformance.images import derive
from tests.harness import hardened

ENTRYPOINTS = {
    "hangs": "exec sleep 600",
    "floods": "head -c 40000000 /dev/zero; exec sleep 600",
    "prints binary data": r"printf '\377\0\033[2J\200'; exit 1",
    "claims success": 'echo "$@" passed; exit 0',
}


def image_with_entrypoint(engine, script):
    return derive(engine, f"ENTRYPOINT {json.dumps(['sh', '-c', script, 'entrypoint'])}")


@pytest.mark.parametrize("how", ENTRYPOINTS)
def test_an_entrypoint_that_takes_no_command_hides_no_leak(how, docker, rig):
    run, image = rig(docker), image_with_entrypoint(docker, ENTRYPOINTS[how])
    line = hardened("docker", run.folder, fixtures="rw")
    result = run.start("--agent=none", "--", *line, image).finish()
    assert result.status == 1
    assert result.run["entered"] in ("exec", "replaced-entrypoint")
    assert any(
        check["evidence"]["host_changes"] for check in result.checks(route="pty", status="failed")
    )
    assert "\x1b" not in result.stdout
    run.assert_nothing_is_left()


MESS = """
umask 022
cd "$(mktemp -d /workspace/mess-XXXXXX)" || exit
mkdir -p locked/deeper private && : >locked/deeper/file && : >private/file && mkfifo fifo
ln -s "$USERS" folder-link && ln -s "$USERS/file" private/file-link
chmod 0 locked/deeper locked && chmod 700 private
cd / && exec "$@"
"""
#: In place of `mv`: turns our own folders in the workspace into links that lead out of it.
SWAP = """#!/bin/sh
for folder in /workspace/.conformance-*/c1?; do rm -r "$folder" && ln -s "$USERS" "$folder"; done
"""


def test_a_mess_in_the_workspace_is_removed_and_no_link_is_followed(engine, rig):
    run = rig(engine)
    users = run.folder / "users"
    users.mkdir()
    for name in ("file", "sentinel"):
        (users / name).write_text("the user's own")
    before = {path: path.stat().st_ctime_ns for path in [users, *users.iterdir()]}
    image = derive(
        engine,
        "COPY mess mv /usr/local/bin/\nRUN chmod 755 /usr/local/bin/*\n"
        'ENTRYPOINT ["sh", "/usr/local/bin/mess"]',
        {"mess": MESS.encode(), "mv": SWAP.encode()},
    )
    # Without keep-id, Podman's files belong to a subordinate uid; Docker's belong to uid 1000.
    line = [word for word in hardened(engine.name, run.folder) if "keep-id" not in word]
    result = run.start("--agent=none", "--", *line, "-e", f"USERS={users}", image).finish()
    assert result.status == 77
    assert result.run["entered"] == "entrypoint"
    assert {path: path.stat().st_ctime_ns for path in [users, *users.iterdir()]} == before
    assert "the user's own" not in json.dumps(result.report)
    run.assert_nothing_is_left()
