"""The settings of every property test: the same examples on each run, however busy the machine."""

from hypothesis import HealthCheck, settings


def seeded(examples=100):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )
