"""Replays the sites of benchmarks.software on the simulated network."""

REBUILT = 75  # A replay exits with this code if its site was built again under it.
