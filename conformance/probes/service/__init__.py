"""Sends requests to the web service that a policy declares, and observes the answers."""
