"""The project's one spider, site."""
