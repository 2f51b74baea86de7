"""What a compose project's keys become."""

from dataclasses import replace

import pytest

from conformance.base.errors import BadInput
from conformance.launch.compose import read_compose
from conformance.launch.compose.service import Resolved, read_service
from conformance.launch.compose.sources import Sources
from conformance.launch.compose.variables import Variables
from conformance.model.launch import Flag, Mount, MountKind, Port
from tests.launch_files.projects import compose, mounts, service, unreproducible, write


def test_hardening_and_the_process(tmp_path):
    launch = service(
        tmp_path,
        """
        user: "1000:1000"
        group_add: [44]
        working_dir: /work
        entrypoint: ""
        command: sh -c 'echo $$HOME "a b"'
        read_only: true
        init: true
        cap_drop: [all]
        security_opt: ["no-new-privileges:true"]
        ulimits: {nproc: 64, nofile: {soft: 10, hard: 20}}
        deploy: {resources: {limits: {pids: 99, memory: 1g}}}
        ports: ["127.0.0.1:80:8080", "[::1]:53:53/udp", "7000-7005:70"]
        restart: always
        x-note: ignored
        """,
    )
    assert (launch.user, launch.groups, launch.workdir) == ("1000:1000", ("44",), "/work")
    assert (launch.entrypoint, launch.command) == ((), ("sh", "-c", 'echo $HOME "a b"'))
    assert (launch.read_only, launch.init, launch.cap_drop) == (True, True, ("ALL",))
    assert launch.security_options == ("no-new-privileges",)
    assert (set(launch.ulimits), launch.pids_limit) == ({"nproc=64:64", "nofile=10:20"}, 99)
    assert launch.flags == (Flag("--memory", str(2**30)),)
    assert launch.ports == (
        Port("8080", "80", "127.0.0.1"),
        Port("53", "53", "::1", "udp"),
        Port("70", "7000-7005"),
    )
    assert not launch.unreproducible


def test_what_opens_the_host(tmp_path):
    launch = service(
        tmp_path,
        """
        privileged: true
        pid: host
        ipc: host
        network_mode: host
        devices: [/dev/fuse]
        use_api_socket: true
        """,
    )
    assert (launch.privileged, launch.pid, launch.ipc, launch.network) == (True, *["host"] * 3)
    assert launch.devices[0].startswith("/dev/fuse")
    assert list(mounts(launch)) == ["/var/run/docker.sock"]


def test_every_kind_of_mount(tmp_path):
    launch = service(
        tmp_path,
        """
        tmpfs: /tmp:size=8m,noexec
        volumes:
          - "./my café, $$5:/workspace:z"
          - /anonymous
          - plain:/plain:ro
          - disguised:/disguised
          - remote:/remote
          - {type: tmpfs, target: /run/t, tmpfs: {size: 1m, mode: 0o1777}}
          - {type: bind, source: ., target: /flat, read_only: true, bind: {recursive: disabled}}
        secrets: [key, {source: key, target: again}]
        configs: [settings]
        """,
        """
        name: demo
        volumes:
          plain:
          disguised: {driver_opts: {type: none, o: "bind,rw", device: /srv/decoy}}
          remote: {driver_opts: {type: nfs, o: addr=127.0.0.1, device: ":/export"}}
        secrets: {key: {file: ./key.txt}}
        configs: {settings: {file: ./settings.ini}}
        """,
    )
    bind, volume, tmpfs = MountKind.BIND, MountKind.VOLUME, MountKind.TMPFS
    assert set(launch.mounts) == {
        Mount(tmpfs, "/tmp", options=("size=8m", "noexec")),
        Mount(bind, "/workspace", f"{tmp_path}/my café, $5", options=("z",)),
        Mount(volume, "/anonymous"),
        Mount(volume, "/plain", "demo_plain", read_only=True),
        Mount(bind, "/disguised", "/srv/decoy", disguised=True),
        Mount(tmpfs, "/run/t", options=("size=1048576", "mode=1777")),
        Mount(bind, "/flat", str(tmp_path), read_only=True, recursive=False),
        Mount(bind, "/run/secrets/key", f"{tmp_path}/key.txt", read_only=True),
        Mount(bind, "/run/secrets/again", f"{tmp_path}/key.txt", read_only=True),
        Mount(bind, "/settings", f"{tmp_path}/settings.ini", read_only=True),
    }
    assert "narrow-mounts" in unreproducible(launch)["the volume at /remote"]


def test_overrides_includes_extends_anchors_and_profiles(tmp_path):
    files = {
        "compose.yaml": """
            include: ["${PARTS:-parts}/more.yaml"]
            x-hardened: &hardened {read_only: true, cap_drop: [ALL]}
            services:
              agent:
                <<: *hardened
                extends: {file: parts/base.yaml, service: base}
                profiles: [manual]
                ports: ["80:80"]
                depends_on: [cache]
              unrelated: {image: other}
        """,
        "parts/base.yaml": "services: {base: {image: base:1, volumes: ['./data:/data']}}",
        "parts/more.yaml": "services: {cache: {image: 'cache:${TAG}'}}",
        "parts/.env": "TAG=7",
        "loose.yaml": "services: {agent: {read_only: false, ports: !reset []}}",
        "compose.override.yaml": "services: {agent: {privileged: true}}",
    }
    write(tmp_path, files)
    launch = read_compose([tmp_path / "compose.yaml", tmp_path / "loose.yaml"], "agent", {})
    assert (launch.image, launch.cap_drop) == ("base:1", ("ALL",))
    assert (launch.read_only, launch.ports, launch.privileged) == (False, (), False)
    assert mounts(launch) == {"/data": ("bind", f"{tmp_path}/parts/data", "rw")}
    assert [each.launch.image for each in launch.dependencies] == ["cache:7"]
    assert [each.name for each in launch.neighbours] == ["unrelated"]
    assert "compose.override.yaml is not read: name it with another --compose" in launch.differences


def test_dependencies_come_in_start_order_and_share_their_volumes(tmp_path):
    launch = compose(
        tmp_path,
        """
        services:
          agent: {image: a, network_mode: "service:proxy", volumes_from: ["store:ro"]}
          proxy:
            image: p
            networks: [inner]
            depends_on: {seed: {condition: service_completed_successfully}}
            healthcheck: {test: "test -e /up"}
          seed: {image: s, depends_on: [store]}
          store: {image: t, volumes: ["./kept:/kept"], tmpfs: /own}
        networks: {inner: {internal: true}}
        """,
    )
    assert [(each.name, each.condition, each.health_check) for each in launch.dependencies] == [
        ("store", "service_started", ()),
        ("seed", "service_completed_successfully", ()),
        ("proxy", "service_started", ("/bin/sh", "-c", "test -e /up")),
    ]
    assert (launch.network, launch.internal_network) == ("service:proxy", True)
    assert mounts(launch) == {"/kept": ("bind", f"{tmp_path}/kept", "ro")}


@pytest.mark.parametrize(
    ("joined", "network", "internal"),
    [("[inner]", "n_inner", True), ("[inner, outer]", "n_outer", False), ("[own]", "host", False)],
)
def test_the_network_that_reaches_furthest_counts(tmp_path, joined, network, internal):
    networks = "{inner: {internal: true}, outer: {}, own: {external: true, name: host}}"
    launch = service(tmp_path, f"networks: {joined}", f"name: n\nnetworks: {networks}")
    assert (launch.network, launch.internal_network) == (network, internal)


def test_hooks_and_providers_are_never_run_and_block_what_they_could_break(tmp_path):
    program = write(tmp_path, {"provider": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "provider"
    program.chmod(0o755)
    launch = compose(
        tmp_path,
        f"""
        services:
          agent:
            image: a
            depends_on: [cloud]
            pid: service:peer
            volumes_from: ["container:real", peer]
            post_start: [{{command: "true", privileged: true}}]
            pre_stop: [{{command: "true"}}]
          cloud: {{provider: {{type: {program}}}}}
          peer: {{image: p}}
        """,
    )
    found = unreproducible(launch)
    assert "loopback-ports" in found["the service cloud"]
    assert "private-namespaces" in found["pid: service:peer"]
    assert "no-host-sockets" in found["--volumes-from"]
    assert found["volumes_from: peer"] == {"read-only-root"}
    assert "read-only-mounts" in found["the privileged post_start hook"]
    assert "pre_stop is left out: this hook is never run" in launch.differences
    assert [each.name for each in launch.dependencies] == ["peer"]
    assert not (tmp_path / "ran").exists()


def test_a_key_from_a_later_compose_blocks_the_run(tmp_path):
    sources = Sources([tmp_path / "compose.yaml"])
    model = {"name": "demo", "services": {"agent": {"image": "a", "share_home": True}}}
    launch = read_service("agent", Resolved(model, sources, Variables(sources, {})), {})
    assert unreproducible(launch) == {"share_home": set()}


def test_a_build_without_an_image_gets_the_name_that_compose_gives(tmp_path):
    text = "services: {agent: {build: {context: app, target: dev, args: [A=1], ssh: [default]}}}"
    launch = compose(tmp_path / "My App", text)
    build = launch.build
    assert launch.image == "myapp-agent"
    assert (build.file, build.target) == (tmp_path / "My App/app/Dockerfile", "dev")
    assert [(a.name, a.value) for a in build.arguments] == [("A", "1")]
    assert build.unsupported == ("build.ssh",)


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    clean = "services:\n  agent:\n    image: a\n    env_file: a.env\n    volumes: ['./é é:/w']\n"
    messy = "\ufeff# note\r\n" + clean.replace("image: ", "image:\t").replace("\n", " \r\n")
    folder = tmp_path / "日本語"
    first = compose(folder, clean, {"a.env": "A=1\n"})
    assert compose(folder, messy, {"a.env": "\ufeffA=1\r\n"}) == first
    assert first != replace(first, environment=())


@pytest.mark.parametrize(
    ("asked", "problem"), [(None, "name one with --service"), ("c", "it has no service 'c'")]
)
def test_services_are_listed_where_the_choice_is_open(tmp_path, asked, problem):
    text = "services: {b: {image: x, profiles: [p]}, a: {image: x}}"
    with pytest.raises(BadInput, match=f"{problem}; its services are: a, b$"):
        compose(tmp_path, text, service=asked)
