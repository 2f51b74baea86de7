"""The simulated internet: a switch, a router and every server, as functions of Ethernet frames.

Nothing here opens a socket, so nothing that it is given can go anywhere. Its libraries are slow to
load, so only a run with `[network]` imports it.
"""
