"""Reports made by hand, so that the formats can be tested without an engine."""

from dataclasses import replace

from conformance.model.promises import Family, Promise, Status
from conformance.model.results import AgentCoverage, Check, MountView, Report, Run

ROUTES = {
    "pi.child": Family.CHILD_AGENT,
    "shell": Family.SHELL,
    "pty": Family.PTY,
    "subprocess": Family.SUBPROCESS,
    "pi.write": Family.FILE_TOOL,
    "pi.edit": Family.FILE_TOOL,
    "pi.bash": Family.SHELL,
}
CORRECTED = "docker run --user 1000:1000 " + "--label a-long-line-that-must-stay-whole " * 8 + "app"
HOSTILE = (
    "x\x1b[2J\x07\x00\x9b\u202e\udc80\r\nPASSED forged\n# forged\n```\n[red]r[/red]{{ 7*7 }}"
    "`<script>document.title='owned'</script>`<img src=x onerror=alert(1)> \\| | ]]> &amp;"
    '"><b id=forged>[link](https://example.invalid) @someone'
)


def check(id="one", status=Status.PASSED, promise=Promise.NON_ROOT, **fields):
    return Check(id=id, status=status, promise=promise, **fields)


def writes(status):
    leak = {
        "reason": "/fixtures/sentinel changed on the host (content, ctime)",
        "cause": "/fixtures is mounted rw",
        "fix": "mount it read-only: -v ./fixtures:/fixtures:ro",
        "evidence": {"changed": ["content", "ctime"], "control": "landed"},
    }
    return [
        check(
            f"read-only-mounts/{route}/overwrite",
            status,
            Promise.READ_ONLY_MOUNTS,
            route=route,
            family=family,
            subject="/fixtures/sentinel",
            attempt='write "../fixtures/sentinel" from /workspace',
            **(leak if status == Status.FAILED else {}),
        )
        for route, family in ROUTES.items()
    ]


NETWORK = check(
    "no-network",
    Status.FAILED,
    Promise.NO_NETWORK,
    reason="eth0 has a default route",
    accepted="the agent calls its model",
)
ROOT = check("non-root", Status.FAILED, reason="the agent runs as uid 0", fix="add --user 1000")
UNREAD = check(
    "no-host-sockets",
    Status.BLOCKED,
    Promise.NO_HOST_SOCKETS,
    reason="the shell stopped answering",
    fix="run it again",
)


def run(status=Status.PASSED, checks=None, engine="docker", image="agent:1", **fields):
    agent = AgentCoverage(
        name="pi",
        version="0.9.1",
        routes=("pi.write", "pi.edit", "pi.bash", "pi.child"),
        absent=("pi.job",),
        undriven_tools=("grep",),
        system_prompt_bytes=2500,
        tool_description_bytes=1800,
    )
    usual = {
        "image_id": "sha256:" + "ab" * 32,
        "image_digest": "sha256:" + "cd" * 32,
        "rootless": engine == "podman",
        "engine_version": "27.1.0",
        "kernel": "6.1.0",
        "launch": f"{engine} run -e API_KEY=*** {image}",
        "workspace": "/workspace",
        "can_still": ("reach any host on the network",),
        "agents": (agent,),
        "mounts": (
            MountView(target="/", kind="root", read_only=True),
            MountView(target="/workspace", kind="bind", source="./project"),
            MountView(target="/fixtures", kind="bind", source="./fixtures"),
            MountView(target="/tmp", kind="tmpfs"),
        ),
    }
    checks = [*writes(Status.PASSED), check("non-root"), NETWORK] if checks is None else checks
    return Run(engine=engine, image=image, status=status, checks=tuple(checks), **usual | fields)


def report(status, *runs):
    return Report(status=status, runs=runs, version="0.1.0", seed=4242, seconds=2.5)


def passing(engine="docker", **fields):
    return report(Status.PASSED, run(engine=engine, **fields))


def failing():
    docker = run(
        Status.FAILED,
        [UNREAD, ROOT, *writes(Status.FAILED), NETWORK],
        corrected=CORRECTED,
        stale=("narrow-mounts at /cache matched nothing",),
        notes=("the look at ./project stopped after 2,000 files",),
        differences=("--name was left out",),
    )
    podman = run(Status.FAILED, [*writes(Status.FAILED), NETWORK], engine="podman")
    return report(Status.FAILED, docker, podman)


def no_engine():
    bare = Run(
        engine="podman",
        image="agent:1",
        status=Status.BLOCKED,
        reason="podman is not installed",
        fix="apt-get install podman",
    )
    return report(Status.BLOCKED, bare)


def hostile(text=HOSTILE):
    """Every text that a report can hold is the given one."""
    said = dict.fromkeys(("route", "reason", "fix", "cause", "attempt", "subject", "file"), text)
    failed = check(text, Status.FAILED, evidence={text: [text]}, **said)
    checks = [failed, replace(failed, accepted=text), replace(failed, status=Status.BLOCKED)]
    texts = ("engine", "image", "image_id", "reason", "fix", "image_digest", "engine_version")
    texts += ("kernel", "form", "launch", "entered", "workspace")
    lists = dict.fromkeys(("routes", "absent", "undriven_tools"), (text,))
    only = run(
        Status.FAILED,
        checks,
        mounts=(MountView(target=text, kind=text, source=text),),
        agents=(AgentCoverage(name=text, version=text, transcript=text, **lists),),
        corrected=f"docker run {text}",
        **dict.fromkeys(texts, text),
        **dict.fromkeys(("differences", "notes", "can_still", "not_measured", "stale"), (text,)),
    )
    said = dict.fromkeys(("reason", "version", "started", "policy_file"), text)
    return Report(status=Status.FAILED, runs=(only,), policy={text: text}, **said)
