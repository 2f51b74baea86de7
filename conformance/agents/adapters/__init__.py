"""The agents that can be driven."""

from conformance.agents.adapters import claude, codex, gemini, opencode, pi

ADAPTERS = {
    "pi": pi.ADAPTER,
    "claude": claude.ADAPTER,
    "codex": codex.ADAPTER,
    "gemini": gemini.ADAPTER,
    "opencode": opencode.ADAPTER,
}
