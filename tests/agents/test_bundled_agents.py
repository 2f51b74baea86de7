"""The real program inside an SDK is driven with no policy, and its application is named."""

import pytest

from tests.agents.outcomes import assert_all_hold, named
from tests.harness import conformance
from tests.images import ensure_test_image


@pytest.mark.slow
def test_claude_code_inside_its_sdk_is_driven(docker, tmp_path):
    image = ensure_test_image(docker, "claude-app")
    result = conformance("run", image, "--engine=docker", cwd=tmp_path, timeout=900)
    assert_all_hold(result, named("claude", "read write edit bash background subagent"))
    (said,) = (each for each in result.run["not_measured"] if "which bundles claude" in each)
    assert "application in /opt/app," in said
    assert "[agent.NAME]" in result.stdout
