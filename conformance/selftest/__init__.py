"""Leaky launches and sound look-alikes with known verdicts, run on a real engine."""
