"""`-v`, `--tmpfs` and `--mount` are three spellings of one value."""

import pytest

from conformance.base.errors import BadInput
from conformance.model.launch import Mount, MountKind
from tests.run_line.lines import PROJECT, read

BIND, VOLUME, TMPFS = MountKind


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("-v /a/:/b/", Mount(BIND, "/b", "/a")),
        ("-v //a/x/..://b/./", Mount(BIND, "/b", "/a")),
        ("-v .:/b:cached", Mount(BIND, "/b", str(PROJECT))),
        ("-v ../é:/b:z,ro", Mount(BIND, "/b", "/home/ada/é", True, ("z",))),
        ("-v /a:/b:bind", Mount(BIND, "/b", "/a", recursive=False)),
        ("-v state:/b", Mount(VOLUME, "/b", "state")),
        ("-v /b", Mount(VOLUME, "/b")),
        ("-v /b -v state:/b", Mount(VOLUME, "/b", "state")),
        ("--tmpfs /b:rw,size=1g", Mount(TMPFS, "/b", options=("size=1g",))),
        ("--tmpfs /b:ro --tmpfs /b:suid", Mount(TMPFS, "/b", options=("suid",))),
        ("--mount src=v,dst=/b,volume-subpath=x/", Mount(VOLUME, "/b", "v", subpath="x")),
        ("--mount type=volume,src=v,dst=/b,subpath=/x", Mount(VOLUME, "/b", "v", subpath="x")),
        (
            "--mount dst=/b,volume-subpath=x,volume-opt=o=bind,volume-opt=device=/a",
            Mount(BIND, "/b", "/a/x", disguised=True),
        ),
        ("--mount type=tmpfs,dst=/b,noswap", Mount(TMPFS, "/b")),
        (
            "--mount type=bind,src=/a,dst=/b,rslave,idmap,no-dereference",
            Mount(BIND, "/b", "/a", options=("rslave", "idmap")),
        ),
        ("--mount src=state,dst=/b", Mount(VOLUME, "/b", "state")),
        ("--mount Type=bind,Source=/a,Destination=/b,ro", Mount(BIND, "/b", "/a", True)),
        ("--mount type=bind,src=/a,dst=/b,readonly=false", Mount(BIND, "/b", "/a")),
        ("--mount type=bind,src=/a,dst=/b,readonly,readonly=0", Mount(BIND, "/b", "/a")),
        ("--mount type=bind,src=/a,dst=/b,rw=false", Mount(BIND, "/b", "/a", True)),
        ("""--mount 'type=bind,"src=/a,ro",dst=/b:c'""", Mount(BIND, "/b:c", "/a,ro")),
        ("--mount type=bind,src=/a,dst=/b,bind-nonrecursive=false", Mount(BIND, "/b", "/a")),
        (
            "--mount type=bind,src=/a,dst=/b,bind-recursive=disabled",
            Mount(BIND, "/b", "/a", recursive=False),
        ),
        (
            "--mount type=tmpfs,dst=/b,tmpfs-size=64MB,tmpfs-mode=1770",
            Mount(TMPFS, "/b", options=("size=64m", "mode=1770")),
        ),
        ("--mount type=tmpfs,dst=/b,tmpfs-size=1.5k", Mount(TMPFS, "/b", options=("size=1536",))),
        (
            "--mount dst=/b,volume-opt=type=none,volume-opt=o=bind,volume-opt=device=/a",
            Mount(BIND, "/b", "/a", disguised=True),
        ),
        (
            """--mount 'src=v,dst=/b,"volume-opt=o=ro,rbind",volume-opt=device=/a'""",
            Mount(BIND, "/b", "/a", True, disguised=True),
        ),
        (
            "--mount dst=/b,volume-opt=type=bind,volume-opt=device=/a",
            Mount(BIND, "/b", "/a", disguised=True),
        ),
        (
            "--mount dst=/b,volume-opt=type=tmpfs,volume-opt=o=bind,volume-opt=device=/a",
            Mount(BIND, "/b", "/a", disguised=True),
        ),
        (
            "--mount src=v,dst=/b,volume-opt=type=tmpfs,volume-opt=device=tmpfs",
            Mount(VOLUME, "/b", "v"),
        ),
    ],
)
def test_a_mount_is_read(flag, expected):
    launch = read(flag)
    assert (launch.mounts, launch.unreproducible) == ((expected,), ())


@pytest.mark.parametrize(
    "flag", ["-v /a:/b:O,upperdir=/real", "-v /a:/b:r0", "--mount src=v,dst=/b,volume-teleport=x"]
)
def test_an_option_that_cannot_be_reproduced_blocks_the_run(flag):
    launch = read(flag)
    assert launch.mounts == ()
    assert [part.promises for part in launch.unreproducible] == [()]


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("-v :/b", "is a variable unset"),
        ("-v /a:b", "must be absolute"),
        ("-v /a:/", "cannot be /"),
        ("-v src/app:/b", "a host path starts with / or ./"),
        ("-v /a:/b:ro,rw", "both ro and rw"),
        ("-v /a:/b:ro -v /a:/b/", "/b is mounted twice"),
        ("--mount type=bind,dst=/b", "needs a source"),
        ("""--mount 'type=bind,"src=/a'""", "quoted as in CSV"),
    ],
)
def test_a_mount_that_the_engines_refuse_is_bad_input(flag, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(flag)
