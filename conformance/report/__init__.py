"""One result model, and the formats it is written in."""
