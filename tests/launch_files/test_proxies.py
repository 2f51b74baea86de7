"""A proxy variable that a launch file takes from this machine stays usable, with no password."""

import pytest

from conformance.base.secret_shapes import CANARY_PREFIX
from conformance.launch.secrecy import with_canaries
from tests.launch_files.projects import SECRET, compose, devcontainer, everything, service
from tests.launch_files.test_quadlet import unit

URL = f"http://ada:{SECRET}@proxy:3128"


@pytest.mark.parametrize(
    "read",
    [
        lambda folder: service(folder, "environment: [HTTPS_PROXY]", HTTPS_PROXY=URL),
        lambda folder: service(folder, "environment: [HTTPS_PROXY=$CORP_PROXY]", CORP_PROXY=URL),
        lambda folder: service(folder, "env_file: a", files={"a": f"HTTPS_PROXY={URL}"}),
        lambda folder: unit(folder, "Environment=HTTPS_PROXY=${http_proxy}", http_proxy=URL),
        lambda folder: devcontainer(
            folder, {"remoteEnv": {"HTTPS_PROXY": "${localEnv:HTTPS_PROXY}"}}, HTTPS_PROXY=URL
        ),
    ],
)
def test_only_the_password_is_swapped(tmp_path, read):
    launch = with_canaries(read(tmp_path), {})
    (variable,) = launch.environment
    assert variable.secret and SECRET not in everything(launch)
    assert variable.value.startswith(f"http://ada:{CANARY_PREFIX}")
    assert variable.value.endswith("@proxy:3128")


@pytest.mark.parametrize("written", ["${HTTPS_PROXY}", "http://ada:${PROXY_PASSWORD}@proxy:3128"])
def test_the_agent_and_its_proxy_still_agree(tmp_path, written):
    text = f"""
        services:
          agent: {{image: a, environment: {{HTTPS_PROXY: "{written}"}}}}
          proxy: {{image: b, environment: [PROXY_PASSWORD]}}
    """
    environ = {"HTTPS_PROXY": URL, "PROXY_PASSWORD": SECRET}
    launch = with_canaries(compose(tmp_path, text, **environ), environ)
    canary = launch.neighbours[0].launch.environment[0].value
    assert launch.environment[0].value == f"http://ada:{canary}@proxy:3128"
    assert canary.startswith(CANARY_PREFIX)


def test_a_build_gets_the_real_address(tmp_path):
    keys = "build: {context: ., args: [HTTPS_PROXY]}"
    launch = service(tmp_path, keys, PROXY_PASSWORD=SECRET, HTTPS_PROXY=URL)
    assert launch.build.arguments[0].value == URL
