"""Measurements of speed, memory and requests. docs/benchmarks.md has the figures."""
