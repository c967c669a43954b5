"""Logging, text for people, and one import that depends on the Python version."""
