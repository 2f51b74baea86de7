"""The host's side: scans real sources, plants decoys, and watches them."""
