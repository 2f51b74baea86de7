"""The agents that can be driven with no policy."""

from conformance.agents.adapters import claude, codex, copilot, gemini, opencode, pi, qwen

ADAPTERS = {
    each.ADAPTER.name: each.ADAPTER for each in (pi, claude, codex, gemini, opencode, copilot, qwen)
}
