"""Real coding agents, driven by a scripted model."""
