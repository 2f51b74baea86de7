"""The frozen data that the layers pass to one another, and pure functions of it."""
