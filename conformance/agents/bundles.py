"""What to look for in an image, besides the npm packages that the adapters name."""

#: By agent: its program, as SDKs and packages for one platform ship it. Each path starts in
#: node_modules or site-packages, and $PLATFORM is such as `x64` or `arm64-musl`.
BUNDLED = {
    "claude": (
        "@anthropic-ai/claude-code-linux-$PLATFORM/claude",
        "@anthropic-ai/claude-agent-sdk-linux-$PLATFORM/claude",
        "@anthropic-ai/claude-agent-sdk/cli.js",
        "claude_agent_sdk/_bundled/claude",
    ),
    "codex": ("codex_cli_bin/bin/codex",),
    "opencode": ("opencode-linux-$PLATFORM/bin/opencode",),
}

#: Python distributions that are agents, or make them. Only a policy can say how one starts.
UNDRIVABLE = (
    "aider_chat",
    "deepagents",
    "gptme",
    "kimi_cli",
    "mini_swe_agent",
    "mistral_vibe",
    "open_interpreter",
    "openai_agents",
    "openhands_ai",
    "openhands_sdk",
    "smolagents",
)
