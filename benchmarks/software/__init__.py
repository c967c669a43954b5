"""Crawls of real web software and published manuals, served on loopback."""
