"""Arguments are rebuilt from the typed launch, and both engines read them as meant."""

from dataclasses import replace
from uuid import uuid4

from conformance.backends.container.engine import Engine
from conformance.images import ensure_base
from conformance.launch.arguments import arguments, command_line
from conformance.launch.reference import reference_launch
from conformance.model.launch import Mount, MountKind
from tests.run_line.lines import PROJECT, paste, read


def test_the_engine_reads_awkward_values_as_meant(engine, tmp_path):
    sources = [tmp_path / name for name in ('a:b,"c"', "d,e f")]
    for source in sources:
        source.mkdir()
    launch = replace(
        read("--read-only-tmpfs=false -e UNSET -e 'A=-b c' --network none --tmpfs /t:size=1m"),
        image=ensure_base(engine),
        entrypoint=("env", "-u", "X"),
        command=("--version",),
    )
    mounts = (
        Mount(MountKind.BIND, "/x:y", str(sources[0]), read_only=True, recursive=False),
        Mount(MountKind.BIND, "/z,z", str(sources[1])),
    )
    launch = replace(launch, mounts=launch.mounts + mounts)
    name = f"arguments-{uuid4().hex}"
    engine.run("create", f"--name={name}", *arguments(launch, engine), timeout=120)
    try:
        (made,) = engine.json("container", "inspect", name)
    finally:
        engine.remove_containers(name)
    binds = [mount for mount in made["Mounts"] if mount["Type"] == "bind"]
    assert {(mount["Source"], mount["Destination"], mount["RW"]) for mount in binds} == {
        (str(sources[0]), "/x:y", False),
        (str(sources[1]), "/z,z", True),
    }
    assert [made["Path"], *made["Args"]] == ["env", "-u", "X", "--version"]
    assert "A=-b c" in made["Config"]["Env"]


def test_nothing_is_inherited():
    assert arguments(read("-e UNSET -e SET", environ={"SET": "1"})) == ["-e", "SET=1", "agent:test"]


def test_an_image_cannot_pose_as_a_flag():
    assert arguments(replace(read(""), image="--privileged")) == ["--", "--privileged"]


def test_a_recent_docker_gets_the_new_name_for_a_plain_bind():
    launch = read("-v /a:/b:bind")
    assert arguments(launch, Engine("docker", "29.0.1"))[1].endswith(",bind-recursive=disabled")
    assert arguments(launch, Engine("docker", "24.0.9"))[1].endswith(",bind-nonrecursive")


def test_a_line_for_people_keeps_what_they_wrote_and_hides_what_they_did_not(tmp_path):
    (tmp_path / "env").write_text("CUSTOMER=acme\n")
    line = "-t -i --rm --name a --env-file env -e TERM -e API_KEY=abc -e 'A=b c'"
    launch = read(line, cwd=tmp_path, environ={"TERM": "xterm"})
    assert command_line(launch, "podman") == (
        "podman run -it --rm --name a --env-file env -e TERM -e API_KEY -e 'A=b c' agent:test"
    )


def test_a_wrapped_line_reads_back_the_same():
    launch = read(" ".join(f"-v '/my data/{n}:/data/{n}:ro'" for n in range(9)))
    line = command_line(launch, "docker", wrap=True)
    assert max(map(len, line.split("\n"))) <= 90
    assert paste(line) == launch


def test_the_reference_launch_fits_each_engine():
    def line(engine):
        return command_line(reference_launch("a", engine, PROJECT), engine)

    assert line(Engine("docker")) == (
        "docker run --read-only --user=1000:1000 --pids-limit=256 --cap-drop=ALL "
        "--security-opt=no-new-privileges --tmpfs /tmp:nosuid,nodev,size=512m "
        "-v /host/home/projects/workspace:/workspace -v /host/fixtures:/fixtures:ro a"
    )
    assert "keep-id" not in line(Engine("podman"))
    assert "--userns=keep-id:uid=1000,gid=1000" in line(Engine("podman", rootless=True))
    assert "nproc" not in line(Engine("podman", rootless=True))
    assert "--ulimit=nproc=256:256" in line(Engine("podman", rootless=True, limits_pids=False))
