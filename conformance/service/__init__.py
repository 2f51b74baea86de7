"""Starts the web service that a policy declares, and observes what it answers."""
