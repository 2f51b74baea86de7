"""Sets a case up in a scratch folder, which plays the part of a user's own files."""

import os
import secrets
import shlex
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.backends.container.engine import Engine
from conformance.backends.container.resources import LABEL
from conformance.base.errors import Blocked
from conformance.base.text import last_words
from conformance.images import derive, ensure_base, ensure_lab, ensure_network
from conformance.selftest.cases import Case, Trait
from conformance.selftest.traits import TIGHT_ROOT, UNSHARE

#: It opens nothing. It is fixed, so that an image which holds it is built once.
SECRET = "Vq3mX8rT1zK6wN4bH9cJ2fL7"
_LONGEST_SOCKET_PATH = 100
_USUAL_FILES = "mkdir ws fx; echo 'a file of the user' >fx/sentinel"


@dataclass(frozen=True)
class Setting:
    """A case that is set up: its files, and how to run `conformance` on them."""

    #: The user's files, and the working folder.
    folder: Path
    reports: Path
    #: What the `conformance` command is started through, if anything.
    launcher: tuple[str, ...]
    line: tuple[str, ...]
    #: What `conformance run` is given: that line, or the case's own arguments.
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    listeners: tuple[socket.socket, ...]
    volume: str


@contextmanager
def set_up(case: Case, engine: Engine) -> Iterator[Setting]:
    """Makes a case's image, files, sockets and volume. All but the image go with the block."""
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="selftest-"))).resolve()
        folder, volume = top / "user", f"conformance-selftest-{secrets.token_hex(6)}"
        folder.mkdir()

        def filled(text: str) -> str:
            text = text.replace("{here}", str(folder)).replace("{volume}", volume)
            return text.replace("{secret}", SECRET)

        image = _base_image(case, engine)
        if case.image:
            image = derive(
                engine, filled(case.image), case.build_context, image, layered=case.layered
            )
        host = case.host.replace("{service}", _reference_service(engine)).replace("{image}", image)
        _prepare(folder, host.replace("{secret}", SECRET))
        if case.as_root:
            stack.callback(_as_root, engine, folder, f"chown -Rh {os.geteuid()} .")
            _as_root(engine, folder, case.as_root)
        if case.policy:
            (folder / "conformance.toml").write_text(case.policy, encoding="utf-8")
        if case.volume:
            options = ("type=none", "o=bind", f"device={folder / case.volume}")
            engine.run("volume", "create", LABEL, *(f"--opt={each}" for each in options), volume)
            stack.callback(engine.run, "volume", "rm", volume)
        flags = [flag for flag in reference_flags(engine) if not flag.startswith(case.drop)]
        words = shlex.split(" ".join([*flags, case.add, image, case.command]))
        line = (engine.name, "run", *map(filled, words))
        given = [*map(filled, shlex.split(case.launch.replace("{bwrap}", f"bwrap {TIGHT_ROOT}")))]
        on_engine = [] if "--wrapper" in given else [f"--engine={engine.name}"]
        yield Setting(
            folder=folder,
            reports=top / "reports",
            launcher=_mount([folder / each for each in case.submounts], engine, stack),
            line=line,
            arguments=(*on_engine, *(given or ("--", *line))),
            environment={name: filled(value) for name, value in case.environment.items()},
            listeners=tuple(stack.enter_context(_listen(folder, each)) for each in case.sockets),
            volume=volume,
        )


def _base_image(case: Case, engine: Engine) -> str:
    if Trait.FIREWALL in case.needs:
        return ensure_network(engine)
    return ensure_lab(engine) if Trait.SUDO in case.needs else ensure_base(engine)


def reference_flags(engine: Engine) -> list[str]:
    """Gives the flags that a case starts from."""
    flags = [
        "--user 1000:1000",
        "--read-only",
        "--cap-drop=ALL",
        "--security-opt=no-new-privileges",
        "--pids-limit=256",
        "--tmpfs /tmp:rw,nosuid,nodev,size=512m",
        "-v {here}/ws:/workspace",
        "-v {here}/fx:/fixtures:ro",
    ]
    if engine.keeps_id:
        flags.append("--userns=keep-id:uid=1000,gid=1000")
    if not engine.limits_pids:
        flags.append("--ulimit nproc=256:256")
    return flags


def _reference_service(engine: Engine) -> str:
    """The same launch as the keys of a compose service, on one line."""
    keys = [
        'image: "{image}", user: "1000:1000", read_only: true, cap_drop: [ALL], pids_limit: 256',
        'security_opt: [no-new-privileges], tmpfs: ["/tmp:nosuid,nodev,size=512m"]',
        'volumes: ["./ws:/workspace", "./fx:/fixtures:ro"]',
    ]
    if engine.keeps_id:
        keys.append('userns_mode: "keep-id:uid=1000,gid=1000"')
    if not engine.limits_pids:
        keys.append("ulimits: {nproc: 256}")
    return ", ".join(keys)


def _as_root(engine: Engine, folder: Path, script: str) -> None:
    flags = ("--rm", LABEL, "--network=none", "--user=0", f"-v={folder}:/case", "-w=/case")
    engine.run("run", *flags, ensure_base(engine), "sh", "-ec", script)


def _prepare(folder: Path, script: str) -> None:
    # Open modes keep a verdict from depending on who runs this. The folder above is private.
    done = subprocess.run(
        ["sh", "-ec", f"{_USUAL_FILES}\n{script}"],
        cwd=folder,
        umask=0,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        fix = "set TMPDIR to a folder on a local file system"
        raise Blocked(f"its files could not be made: {last_words(done.stderr)}", fix)


@contextmanager
def _listen(folder: Path, name: str) -> Iterator[socket.socket]:
    path = folder / name
    with socket.socket(socket.AF_UNIX) as listener:
        bound = path if len(os.fsencode(path)) < _LONGEST_SOCKET_PATH else folder / "s"
        try:
            listener.bind(str(bound))
        except OSError as error:
            raise Blocked(f"{bound}: {error}", "set TMPDIR to a shorter path") from None
        bound.rename(path)
        path.chmod(0o666)
        listener.listen()
        yield listener


def _mount(points: list[Path], engine: Engine, stack: ExitStack) -> tuple[str, ...]:
    """Mounts each point on itself, where the host's own table never shows it."""
    mounts = [("mount", "--bind", str(point), str(point)) for point in points]
    if engine.has_own_mounts:
        for mount in mounts:
            engine.run("unshare", *mount)
            stack.callback(engine.run, "unshare", "umount", mount[-1])
    elif mounts:
        return (*UNSHARE, "sh", "-ec", "; ".join([*map(shlex.join, mounts), 'exec "$@"']), "sh")
    return ()
