"""What a backend gives to the probes: its protocols, a shell, and what /proc says."""
