"""Attempts on the network. A small program inside opens the sockets, and the host does the talking.

It needs the simulated internet's libraries, so only a run with `[network]` imports it.
"""
