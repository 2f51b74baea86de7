"""A socket that speaks an engine's API, and spells each request as a command line."""
