"""Drives the routes that need no agent: a shell, a PTY and subprocesses."""
