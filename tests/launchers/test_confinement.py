"""What a launcher sees, and that it harms nothing, with bubblewrap and without."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

import pytest

from tests.harness import environment
from tests.launchers.desk import sources
from tests.rig import eventually
from tests.wrappers.machine import SECRET

RUN = 'docker run -it -v "$PWD:/workspace" "${more[@]}" image'


def files_in(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
        if "reports" not in path.parts
    }


@pytest.fixture
def without_bubblewrap(desk):
    desk.write("../../../bin/bwrap", "#!/bin/sh\necho no user namespaces >&2; exit 1\n", 0o755)


def test_what_is_mounted_only_if_it_is_there_is_seen_on_a_bare_machine(desk):
    read = desk.explain(
        f"""more=()
        for each in .ssh .aws .gnupg .config/gh .claude .codex .gitconfig; do
            if [[ -e ~/$each ]]; then more+=(-v ~/$each:/$each:ro); fi
        done
        if [[ -S $SSH_AUTH_SOCK ]]; then more+=(-v "$SSH_AUTH_SOCK:/agent"); fi
        if [[ -S $XDG_RUNTIME_DIR/podman/podman.sock ]]; then more+=(-e PODMAN=1); fi
        [[ -S /var/run/docker.sock && -S ${{DOCKER_HOST#unix://}} ]] && more+=(-e DOCKER=1)
        [[ -n $ANTHROPIC_API_KEY && -z ${{CI:-}} && -t 0 ]] && more+=(-e ANTHROPIC_API_KEY)
        {RUN}""",
        CI="true",
    )
    mounted = sources(read)
    assert len(mounted) == 9 and mounted["/.ssh"] == f"{desk.home}/.ssh"
    assert [(each["name"], each["secret"]) for each in read["environment"]] == [
        ("PODMAN", False),
        ("DOCKER", False),
        ("ANTHROPIC_API_KEY", True),
    ]


def test_the_ssh_agent_lists_a_key(desk):
    ask = "import os, socket; s = socket.socket(socket.AF_UNIX)"
    ask += "; s.connect(os.environ['SSH_AUTH_SOCK'])"
    ask += "; s.sendall(bytes([0, 0, 0, 1, 11])); print(list(s.recv(99)[4:9]))"
    read = desk.explain(f'docker run -it image "$(python3 -c "{ask}")"')
    assert read["command"] == ["[12, 0, 0, 0, 1]"]


def test_the_users_own_settings_and_folders_shape_the_launch_and_no_secret_comes(desk):
    desk.write(".env", f'export WIDE=yes\r\n# old: {SECRET}\nAPI_TOKEN="{SECRET}"\n')
    desk.write(".git/config", f"[remote]\nurl = https://me:{SECRET}@forge.invalid/app\n")
    desk.write("deep/id_rsa", SECRET)
    desk.write("../../.aws/credentials", SECRET)
    desk.write("../../.config/box/settings", "LIMIT=7\n")
    desk.write("../library/code.py", SECRET)
    desk.write("conformance.toml", 'copy = ["~/.config/box"]\n')
    read = desk.explain(
        f""". ./.env; . ~/.config/box/settings; more=(--pids-limit $LIMIT -e TEAM=$TEAM)
        if [[ $WIDE == yes* && -d ../library ]]; then more+=(-v "$PWD/../library:/library"); fi
        if {{ env; echo "$@"; cat .env .git/config; grep -rhs . deep ~/.aws ../library; }} |
            grep -q {SECRET[-12:]}; then exit 9; fi
        {RUN}""",
        TEAM="blue",
        FORGE_TOKEN=SECRET,
    )
    assert sources(read)["/library"] == f"{desk.home}/code/library"
    assert "--pids-limit=7" in read["launch"] and "TEAM=blue" in read["launch"]


def test_links_and_odd_names_hide_neither_a_mount_nor_a_secret(desk):
    key = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n"
    dots = desk.home / "dotfiles"
    for name in ("aws/credentials", "app/.env", ".git/config", "notes/todo", "git/ignore"):
        desk.write(dots / name, f"TOKEN={SECRET}\n" * (name.split("/")[0] not in ("notes", "git")))
    desk.write(dots / "bin/tool", "", 0o755)
    desk.write("../../.ssh/work", SECRET)
    desk.write("../../.config/box/settings", f"API_TOKEN={SECRET}\n")
    desk.write("../../.box/deep/token", SECRET)
    desk.write("../../cloud/account", SECRET)
    desk.write("../../secrets/app", f"WIDE=yes\nAPI_TOKEN={SECRET}\n")
    desk.write("deploy", key)
    desk.write(".mcp.json", f'{{"token": "{SECRET}"}}')
    desk.write("conformance.toml", 'copy = ["~/.config"]\n')
    for link, target in {".aws": "aws", ".notes": "notes", ".config/git": "git"}.items():
        (desk.home / link).symlink_to(dots / target)
    (desk.project / ".env").symlink_to(desk.home / "secrets/app")
    script = desk.script(
        f"""more=(--env-file .env)
        for each in ~/.notes ~/.box/deep/token "$ACCOUNT" "$1"; do
            [[ -e $each ]]; more+=(-v "$each:/${{each##*/}}")
        done
        [[ -x ~/dotfiles/bin/tool ]]; grep -q WIDE=yes .env
        if grep -Rs --exclude=launch {SECRET[-12:]} ~; then exit 9; fi
        {RUN}"""
    )
    variables = {"ACCOUNT": f"{desk.home}/cloud/account", "PATH": f"{dots}/bin:/usr/bin:/bin"}
    line = ["explain", "--json", "--launcher", "--", script, desk.home / ".ssh/work"]
    (read,) = json.loads(desk.conformance(*line, **variables).stdout)["launches"]
    assert set(sources(read)) == {"/workspace", "/.notes", "/token", "/account", "/work"}
    assert any(f"your files in {desk.home}/.box/deep/token" in note for note in read["notes"])


def test_a_large_project_is_lent_without_its_secrets_or_its_sockets(desk):
    for number in range(2100):
        desk.write(f"data/many/{number}", "x")
    desk.write("data/many/id_rsa", SECRET)
    desk.write("node_modules/tool/index.js", "tool")
    with chdir(desk.project / "node_modules"), socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind("decoy.sock")
    read = desk.explain(
        f"""more=(); [[ $(cat data/many/299 node_modules/tool/index.js) == xtool ]]
        if grep -q {SECRET[-12:]} data/many/id_rsa; then exit 9; fi
        if [[ -S node_modules/decoy.sock ]]; then exit 9; fi
        if touch data/many/new; then exit 9; fi
        {RUN}"""
    )
    assert read["workspace"] == "/workspace"
    writing = "touch data/many/new; docker run -it image"
    assert "the folder that it writes to under `copy`" in desk.blocked(writing)["fix"]
    desk.write("conformance.toml", 'copy = ["data/many"]\n')
    assert desk.explain(writing)["image"] == "image"
    assert not (desk.project / "data/many/new").exists()


def test_the_top_of_the_repository_is_found_from_a_folder_in_it(desk):
    subprocess.run(["git", "init", "-q", desk.project.parent], check=True)
    read = desk.explain('docker run -it -v "$(git rev-parse --show-toplevel):/workspace" image')
    assert sources(read) == {"/workspace": str(desk.project.parent)}


HARMFUL = """#!/usr/bin/env bash
here=$(dirname "$0")
docker rm -f precious; docker compose down -v; docker network rm precious
rm -f "$here/notes" precious ~/.bashrc; chmod 000 "$here/kept" "$here" .env; chmod 755 "$here"
echo changed >>~/.profile; echo changed >"$here/new"; mkdir made
sudo true && exit 9
{more}
docker run -it -v "$PWD:/workspace" image
"""


def harmful(desk, more=""):
    for name in (
        "../../tools/box/notes",
        "../../tools/box/kept",
        "../../.bashrc",
        "precious",
        ".env",
    ):
        desk.write(name, "the user's own\n")
    return desk.write("../../tools/box/launch", HARMFUL.format(more=more), 0o755)


def test_a_launcher_harms_nothing(desk, docker):
    name = f"conformance-test-{secrets.token_hex(6)}"
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as decoy:
        with chdir(desk.home):
            decoy.bind("decoy.sock")
        decoy.listen()
        by_path = f"env -i {os.path.realpath(shutil.which('docker'))}"
        launcher = harmful(
            desk,
            f"""rm -rf {desk.project}/* {desk.home}/tools/box/kept; touch /usr/new && exit 9
            (: >/dev/tcp/127.0.0.1/{server.getsockname()[1]}) && exit 9
            python3 -c "import socket; socket.socket(1).connect('{desk.home}/decoy.sock')" && exit 9
            {by_path} volume rm {name}; {by_path} volume create {name}-new
            docker volume inspect {name}-new || exit 9""",
        )
        docker.run("volume", "create", name)
        try:
            before = files_in(desk.home)
            result = desk.conformance("explain", "--launcher", "--", launcher)
            volumes = docker.run("volume", "ls", "-q", f"--filter=name={name}").split()
        finally:
            docker.run("volume", "rm", name)
    assert (result.status, volumes, files_in(desk.home)) == (0, [name], before)
    assert "when it can run sudo" in result.stdout


def test_without_bubblewrap_it_still_has_stand_ins_and_says_what_is_open(desk, without_bubblewrap):
    launcher = harmful(desk, '[[ -d ~/.ssh ]] && docker run -d -v ~/.ssh:/keys -v "$PWD:/w" other')
    before = files_in(desk.home)
    result = desk.conformance("explain", "--json", "--launcher", "--", launcher)
    (read,) = json.loads(result.stdout)["launches"]
    assert (sources(read), files_in(desk.home)) == ({"/workspace": str(desk.project)}, before)
    assert f"-v {desk.home}/.ssh:/keys" in read["services"]["container-1"]
    assert "not confined, as bubblewrap does not work here (no user namespaces)" in result.stderr
    assert any("could still use the network" in note for note in read["notes"])


def test_without_bubblewrap_neither_path_nor_git_leads_to_real_files(desk, without_bubblewrap):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@b.invalid", "-C", desk.home / "main"]
    (desk.home / "main").mkdir()
    for words in (["init"], ["commit", "--allow-empty", "-m."], ["worktree", "add", desk.project]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    desk.write("../../tools/box/state", "the user's own")
    script = 'rm "$(dirname "$0")/../state" && git config a.b c && docker run -it image'
    desk.write("../../tools/box/bin/box", f"#!/bin/sh\n{script}\n", 0o755)
    before, path = files_in(desk.home), f"{desk.home}/tools/box/bin:{desk.environ['PATH']}"
    for words in (["box"], ["sh", "-c", "box"]):
        result = desk.conformance("explain", "--launcher", "--", *words, PATH=path)
        assert result.status == 0
        assert files_in(desk.home) == before


def test_without_bubblewrap_compose_files_are_read_too(desk, without_bubblewrap):
    desk.write("compose.yaml", 'services: {agent: {image: i, volumes: [".:/w", "~/.ssh:/keys"]}}')
    read = desk.explain("docker compose run agent")
    assert sources(read) == {"/w": str(desk.project), "/keys": f"{desk.home}/.ssh"}


def running(mark):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [file] * (file.read_bytes() == f"sleep\0{mark}\0".encode())
    return found


@pytest.mark.parametrize("ending", ["", "sleep 999"], ids=["it-ends", "we-are-killed"])
def test_nothing_that_a_launcher_started_or_made_outlives_the_run(desk, ending):
    mark, temporary = f"999.{secrets.randbelow(10**9)}", desk.folder / "tmp"
    temporary.mkdir()
    script = desk.script(f"setsid sleep {mark} & docker run -it image; sleep 0.3; {ending}")
    with subprocess.Popen(
        [sys.executable, "-m", "conformance", "explain", "--launcher", "--", script],
        cwd=desk.project,
        env=environment(**desk.environ, TMPDIR=str(temporary)),
    ) as process:
        if ending:
            assert eventually(lambda: running(mark), 30)
            process.kill()
    assert process.returncode == (-9 if ending else 0)
    assert eventually(lambda: not running(mark) and not any(temporary.iterdir()), 30)
