"""Reads and drafts a policy: the promises that its owner makes, and the exposures they accept."""
