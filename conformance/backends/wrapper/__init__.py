"""Measures a wrapper: any launcher that runs the command appended to it."""
