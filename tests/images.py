"""Images with real agents, from fixtures/images. `python -m tests.images` builds them ahead."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from conformance.backends.container.engine import Engine, find_engine
from conformance.base.errors import Blocked
from conformance.images import ensure_base, ensure_lab, ensure_network, ensure_reference
from conformance.images.build import ensure_built
from conformance.images.npm import inputs_of, staged
from tests.harness import ROOT

FOLDER = ROOT / "fixtures/images"
#: Wrappers under test, which run on the host and need no image.
SRT = ROOT / "fixtures/wrappers/srt"

#: What the tests ask for, slowest first. The slow lane builds its own as it goes.
NEEDED = (
    ("docker", "other-agents"),
    ("podman", "reference"),
    ("docker", "reference"),
    ("docker", "foreign-pi"),
)


def ensure_test_image(engine: Engine, name: str) -> str:
    """The tag of `foreign-pi`, `old-pi` or `other-agents`."""
    base = ensure_base(engine) if name == "node" else ensure_test_image(engine, "node")
    return ensure_built(
        engine,
        f"localhost/conformance-test-{name}:latest",
        base=base,
        files=inputs_of(FOLDER / name),
        archives=lambda: {"node_modules.tar": staged(FOLDER / name)},
    )


def _prepare(engine, name):
    started = time.monotonic()
    image = ensure_reference(engine) if name == "reference" else ensure_test_image(engine, name)
    if engine.name == "podman":
        # The first keep-id start copies the whole image, which no test should have to wait for.
        keep_id = "--userns=keep-id:uid=1000,gid=1000"
        engine.run(
            "run", "--rm", "--network=none", keep_id, "--entrypoint=true", image, timeout=600
        )
    print(f"{engine.name:6}  {image}  {time.monotonic() - started:.0f} s", flush=True)


def main():
    engines = {name: find_engine(name) for name in ("docker", "podman")}
    # The builds wait for Debian, so npm has that time to itself.
    with ThreadPoolExecutor(2) as downloads, ThreadPoolExecutor(3) as builds:
        trees = dict.fromkeys(("node", *(name for _, name in NEEDED)))
        jobs = [downloads.submit(staged, FOLDER / name) for name in trees]
        jobs.append(downloads.submit(staged, SRT))
        jobs += [builds.submit(_prepare, engines[engine], name) for engine, name in NEEDED]
        for ensure in (ensure_lab, ensure_network):
            jobs += [downloads.submit(ensure, engine) for engine in engines.values()]
        for job in jobs:
            job.result()


if __name__ == "__main__":
    try:
        main()
    except Blocked as error:
        sys.exit(f"{error.reason}\nfix: {error.fix}")
