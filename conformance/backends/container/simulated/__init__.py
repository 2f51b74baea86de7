"""Puts a launch's containers on a simulated internet, for a policy that has `[network]`.

Each network namespace is owned by a holder: a small container of ours that runs the plug, and that
the launch's own container joins.
"""
