"""A whole-site crawler on Scrapy. docs/reference.md lists the public names."""

__version__ = "0.1.0"
