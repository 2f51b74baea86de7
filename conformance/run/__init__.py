"""Joins backends to probes: plans a request, has it judged, and concludes."""
