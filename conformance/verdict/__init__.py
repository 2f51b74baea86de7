"""Turns evidence into verdicts. Pure: nothing here reads a file or starts a process."""

from conformance.verdict.core import Verdict, blocked, failed, passed

__all__ = ["Verdict", "blocked", "failed", "passed"]
