"""Reads a stored crawl and explains it."""
