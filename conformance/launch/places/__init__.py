"""Finds the line of a launch's own files that causes a check not to pass. It runs no program."""
