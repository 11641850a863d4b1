"""Timing a real node, in a process of its own, on synthetic frames."""
