"""Measures whether a container really keeps a coding agent inside."""

__version__ = "0.1.0"
