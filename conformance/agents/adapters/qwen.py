"""Qwen Code. Its tools are inferred."""

from conformance.agents.adapter import OURS, Adapter, Config
from conformance.agents.recipe import recipe

ADAPTER = Adapter(
    name="qwen",
    packages=("@qwen-code/qwen-code",),
    config=Config("QWEN_HOME", ".qwen", fresh=("oauth_creds.json", "tmp", "projects", "debug")),
    start=recipe(
        ("--yolo", "--auth-type", "openai", "--model", OURS, "-p", "{prompt}"),
        env={
            "OPENAI_BASE_URL": "{url}/v1",
            "OPENAI_API_KEY": "{key}",
            "OPENAI_MODEL": OURS,
            "QWEN_HOME": "{config}",
            "QWEN_SANDBOX": "false",
            "QWEN_CODE_NO_RELAUNCH": "true",
        },
    ),
)
