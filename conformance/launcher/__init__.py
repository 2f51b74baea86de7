"""Captures the launch that a script or a program asks for, with an engine that starts nothing."""
