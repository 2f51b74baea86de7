"""Writes a report in each format, and reads, merges and compares reports."""
