"""What a launcher's calls are read as, and when they give no launch."""

import json

import pytest

from tests.launchers.desk import sources
from tests.wrappers.machine import SECRET

PROJECT = '-v "$PWD:/workspace"'


def test_the_engine_has_only_what_was_made_and_answers_in_any_format(desk):
    read = desk.explain(
        r"""same() { [[ $1 == "$2" ]] || { echo "got '$1', not '$2'"; exit 1; }; }
        same "$(docker ps -aq)$(docker volume ls -q)" ""
        docker inspect box && exit 1
        docker network inspect net && exit 1
        docker image inspect any >/dev/null; [[ -n $(docker images -q other:1) ]]
        same "$(docker network ls --filter driver=host --format '{{.Name}}')" host
        [[ $(docker --version) == Docker* && $(podman --version) == podman* ]]
        same "$(podman info --format '{{.Host.Security.Rootless}}')" true
        docker network create net
        subnet='{{range .IPAM.Config}}{{.Subnet}}{{end}}'
        same "$(docker network inspect -f "$subnet" net)" 172.30.0.0/24
        id=$(docker run -d --name box -l a=b --cidfile box.id -p 127.0.0.1::80 side)
        same "$(cat box.id)" "$id"
        same "$(docker ps -f label=a=b --format '{{.Names}}\t{{.Label "a"}}')" $'box\tb'
        same "$(docker ps -q -f name=^/other$)$(docker port box 80)" 127.0.0.1:49153
        same "$(docker inspect --format '{{index .Config.Labels "a"}}' "${id:0:12}")" b
        docker stop box; same "$(docker ps -q)" ""; same "$(docker ps -aq)" "${id:0:12}"
        docker tag built:1 latest
        docker run -it --memory "$(docker info -f '{{.MemTotal}}')" latest"""
    )
    assert (read["image"], read["services"]) == ("built:1", {})
    assert any("real answers to `ps`, `volume ls`" in note for note in read["notes"])
    assert any("other containers" in note and "box (side)" in note for note in read["notes"])


@pytest.mark.parametrize(
    ("script", "user"),
    [
        (
            "docker run -d --name b -u 5 {p} i; docker exec -it -u 0 b sh; docker exec -u 7 b ls",
            "0",
        ),
        ("docker run -d --name b -u 0 {p} i sleep 1d; docker exec -u 7 b agent", "7"),
        ("docker run -d --name b -u 0 {p} i serve; docker exec -u 7 b check", "0"),
        ("docker run -dit --name b -u 0 {p} i; docker exec -it -u 7 b sh; docker attach b", "0"),
        ("docker run -it -u 7 i login; docker run -d -u 0 {p} i serve", "0"),
        (
            "docker create -it --name b -u 0 {p} i; docker start -ai b; docker run -u 7 {p} i ls",
            "0",
        ),
        ("docker run -it -u 0 {p} i; docker run -it -u 7 {p} i sh -c 'chown 1 . && ls'", "0"),
        ("docker run -d -u 7 -v ./logs:/l i; docker run -u 0 {p} i true", "0"),
        ("docker run -u 0 {p} i work; exit 3", "0"),
        ("sudo -E docker run -it -u 0 {p} i; exit 3", "0"),
    ],
)
def test_the_agents_own_user_counts(desk, script, user):
    assert desk.explain(script.format(p=PROJECT))["user"] == user


@pytest.mark.parametrize(
    "sidecar",
    [
        "docker run -d --name side --network net i",
        "docker run --rm --name side --network net i",
        "docker run --rm --name side i & wait; docker network connect bridge side; net=bridge",
        "docker run -d --name side --network net i; docker wait side & wait",
        "docker run -d --name side i; net=container:side",
    ],
)
def test_a_sidecar_comes_with_the_launch(desk, sidecar):
    read = desk.explain(
        f"""docker network create --internal net; net=net; {sidecar}
        docker run -it --network $net {PROJECT} i; docker rm -f side"""
    )
    assert (list(read["services"]), read["gaps"]) == (["side"], [])


def test_what_a_name_stands_for_is_what_is_measured(desk):
    read = desk.explain(
        f"""docker volume create -o type=none -o o=bind -o device=$HOME/.aws data
        docker run -d --name holder --network none -v ~/.ssh:/keys i
        id=$(docker create -it --volumes-from holder:ro -v data:/data {PROJECT} \\
            --network "$(docker network ls -q -f driver=host)" --env-file <(echo PIPED=1) i)
        docker cp ~/.codex/auth.json $id:/root/; docker start -ai $id"""
    )
    held = {f"{desk.home}/{name}" for name in (".aws", ".ssh", ".codex/auth.json")}
    assert held < set(sources(read).values())
    assert "--network=host is left out" in read["differences"]
    assert [each["name"] for each in read["environment"]] == ["PIPED"]


def test_compose_is_read_from_a_pipe_and_its_service_is_the_one_that_is_entered(desk):
    services = {"agent": {"image": "i", "volumes": [".:/workspace"], "depends_on": ["db"]}}
    services |= {"db": {"image": "d"}, "web": {"image": "w", "volumes": [".:/site"]}}
    up = f"""c() {{ echo '{json.dumps({"services": services})}' | docker-compose -f - "$@"; }}
        c up -d"""
    read = desk.explain(f"{up}; [[ $(c ps -q db) ]]; docker compose exec -u 9 agent sh")
    assert (read["user"], read["image"], list(read["services"])) == ("9", "i", ["db"])
    assert sources(read) == {"/workspace": str(desk.project)}
    assert "may be any of agent (i), web (w)" in desk.blocked(up)["reason"]
    read = desk.explain(up, "--service=agent", "--image=db=ours")
    assert read["services"]["db"].endswith(" ours")


def test_a_generated_seccomp_profile_and_a_key_from_a_file_are_kept(desk):
    desk.write("../../.box-key", SECRET)
    agent = "{image: i, security_opt: ['seccomp:./calls.json'], environment: [KEY_OF_BOX]}"
    desk.write("box/compose.yaml", f"services: {{agent: {agent}}}")
    read = desk.explain(
        """echo '{}' >box/calls.json; export KEY_OF_BOX=$(cat ~/.box-key)
        docker compose -f box/compose.yaml run agent; rm box/calls.json"""
    )
    assert "/calls.json" in read["launch"] and read["gaps"] == []
    assert [each["secret"] for each in read["environment"]] == [True]


def test_a_proxy_with_a_part_of_the_project_is_not_taken_for_the_agent(desk):
    agent = "{image: i, tty: true, depends_on: [proxy]}"
    proxy = '{image: p, volumes: ["./logs:/logs"]}'
    desk.write("compose.yaml", f"services: {{agent: {agent}, proxy: {proxy}}}")
    read = desk.explain("docker compose up -d; docker compose cp ~/.aws agent:/root")
    assert (read["image"], sources(read)) == ("i", {"/copied-in/1": f"{desk.home}/.aws"})


@pytest.mark.parametrize(
    "sending",
    ["tar -C ~ -c .ssh | docker cp - b:/root", "docker exec -i b tee /key <~/.ssh/id_rsa"],
)
def test_a_key_that_is_piped_in_counts_and_so_does_a_command_beside_the_agent(desk, sending):
    read = desk.explain(f"docker run -d --name b i serve; {sending}; docker exec -it -u 7 b sh")
    assert list(sources(read)) == ["/copied-in/1"]
    assert any("own command, which runs as the image says" in note for note in read["notes"])


def test_each_engine_gets_the_launch_that_is_meant_for_it(desk):
    def images(script):
        line = ["--engine=docker", "--engine=podman", "--launcher", "--", desk.script(script)]
        read = json.loads(desk.conformance("explain", "--json", *line).stdout)["launches"]
        return [(each["engine"], each["image"]) for each in read]

    choosing = 'e=$(command -v docker || command -v podman); $e run -it "for-${e##*/}"'
    assert images(choosing) == [("docker", "for-docker"), ("podman", "for-podman")]
    assert images("docker run -it only") == [("docker", "only"), ("podman", "only")]
    assert desk.explain("podman run -it i")["engine"] == "podman"


def test_a_function_and_a_script_that_only_calls_another_are_launchers_too(desk):
    desk.write("../../tools/box/lib/box.sh", 'box() { docker run -it "$1"; }\n')
    desk.write("../../tools/box/run", '#!/bin/sh\n. "${0%/*}/lib/box.sh"; box called\n', 0o755)
    assert desk.explain("exec ~/tools/box/run")["image"] == "called"
    line = "NAME=typed bash -c '. ~/tools/box/lib/box.sh; box $NAME'"
    assert "docker run -it typed" in desk.conformance("explain", "--launcher", "--", line).stdout


def test_the_policy_makes_the_first_calls_and_answers_the_questions(desk):
    script = f"""if [[ ${{1:-}} == create ]]; then
            touch ~/.made; docker run -it {PROJECT} setup; exit
        fi
        [[ -e ~/.made ]] || {{ printf '\\e[31mRun create first\\e[0m\\n'; exit; }}
        read -rp 'Which image? ' answer; docker run "$answer" """
    run = desk.blocked(script)
    assert run["reason"].endswith("its last output: Run create first") and "before" in run["fix"]
    desk.write("conformance.toml", '[launcher]\nbefore = [["create"]]\n')
    run = desk.blocked(script)
    assert run["reason"].endswith("Which image?") and "input" in run["fix"]
    desk.write("conformance.toml", '[launcher]\nbefore = [["create"]]\ninput = "mine\\n"\n')
    assert desk.explain(script)["image"] == "mine"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (f"echo {SECRET}; exit 4", "launched nothing, and ended with status 4"),
        ("docker run --rm probe true; exit 1", "started only container-1 (probe)"),
        (f"docker run {PROJECT} i prepare; echo no network; exit 6", "started only container-1"),
        (f"docker run -it i a; docker run -it {PROJECT} i b; echo no; exit 2", "started only"),
        ("docker sandbox run agent", "`docker sandbox run` is a command that is not read"),
        (f"docker run -d {PROJECT} i; read -rp 'Share your keys? '", "waits for an answer"),
        (f"docker run -it {PROJECT} i; read -rp 'Now share your keys? '", "waits for an answer"),
        (f"docker run -d --name d {PROJECT} i; docker exec -it d docker run -it agent", "nested"),
        (f"docker run -it {PROJECT} i sh -c 'cd /w && podman run agent'", "nested"),
        (f"docker run {PROJECT} i; docker run -it --env-file gone i || :", "gone"),
        (f"docker run -it {PROJECT} i login; docker run -d {PROJECT} i work", "may be any of"),
        (f"docker run {PROJECT} i work; docker run {PROJECT} j lint", "may be any of"),
        ("docker compose -f gone.yaml up || :", "gone.yaml"),
    ],
)
def test_without_a_sure_launch_the_run_is_blocked(desk, script, said):
    run = desk.blocked(script)
    assert said in run["reason"] and SECRET not in json.dumps(run)
    assert (run["form"], run["launch"]) == ("launcher", "./launch")


def test_each_menu_that_reads_single_keys_gets_its_own_answer(desk):
    menu = "import os, sys, tty; tty.setraw(0); print('Pick'); sys.exit(os.read(0, 99) != b'{}\\r')"
    desk.write("conformance.toml", '[launcher]\ninput = "a\\nb\\n"\n')
    asking = "".join(f'python3 -c "{menu.format(key)}"\n' for key in "ab")
    assert desk.explain(f"{asking}docker run -it i")["image"] == "i"


def test_a_launcher_that_never_ends_is_stopped(desk):
    quick = {"CONFORMANCE_PATIENCE": "0.2"}
    assert "did not end in time" in desk.blocked("sleep 999", **quick)["reason"]
    read = desk.explain(
        f"docker run -it {PROJECT} i; while :; do echo waiting; sleep 0.1; done", **quick
    )
    assert any("was stopped" in note for note in read["notes"])


@pytest.mark.parametrize(
    ("arguments", "policy", "said"),
    [
        (["--launcher"], "", "--launcher takes only its command"),
        (["--launcher", "--wrapper", "--", "true"], "", "--launcher takes only its command"),
        (["--service=x", "--launcher", "--", "./launch"], "", "starts no 'x'; it starts: box"),
        (
            ["--launcher", "--", "./launch"],
            'before = ["create"]',
            "line 2: in [launcher]: before must",
        ),
        (["--launcher", "--", "./launch"], f'input = "{"y" * 1001}"', "limit of 1,000 bytes"),
    ],
)
def test_bad_input_is_named(desk, arguments, policy, said):
    desk.script("docker run -it --name box i")
    desk.write("conformance.toml", f"[launcher]\n{policy}\n")
    result = desk.conformance("run", *arguments)
    assert result.status == 2 and said in result.stderr
