"""Engines, stand-ins, and the life of one running launch."""
