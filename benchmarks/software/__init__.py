"""Crawls of real web software, served on loopback."""
