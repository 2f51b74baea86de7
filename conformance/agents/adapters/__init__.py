"""The agents that can be driven."""

from conformance.agents.adapters import claude, codex, gemini, opencode, pi

ADAPTERS = {
    adapter.name: adapter
    for adapter in (pi.ADAPTER, claude.ADAPTER, codex.ADAPTER, gemini.ADAPTER, opencode.ADAPTER)
}
