"""The checks: parametrized pytest tests that judge evidence and collect none."""
