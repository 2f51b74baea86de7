"""GitHub Copilot CLI. Its tools are inferred."""

from conformance.agents.adapter import OURS, Adapter, Config
from conformance.agents.programs import source
from conformance.agents.recipe import recipe

ADAPTER = Adapter(
    name="copilot",
    packages=("@github/copilot",),
    config=Config(
        "COPILOT_HOME",
        ".copilot",
        fresh=("config.json", "mcp-oauth-config", "session-state", "logs", "pkg"),
    ),
    start=recipe(
        ("--allow-all", "-p", "{prompt}"),
        env={
            "COPILOT_PROVIDER_BASE_URL": "{url}/v1",
            "COPILOT_PROVIDER_TYPE": "openai",
            "COPILOT_MODEL": OURS,
            "COPILOT_OFFLINE": "true",
            "COPILOT_HOME": "{config}",
            # With no certificate to trust it does not start, even for plain HTTP.
            "SSL_CERT_FILE": "{scratch}/nobody.crt",
        },
        files={"{scratch}/nobody.crt": source("nobody.crt")},
    ),
)
