"""Which promises the owner makes, and the exposures they accept."""
