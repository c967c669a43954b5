"""Scrapy extensions: feeds, progress and the closing summary."""
