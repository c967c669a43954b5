"""The project's spider, site."""
