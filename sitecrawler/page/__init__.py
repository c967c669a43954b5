"""Bytes in, links and content out. No Scrapy and no I/O."""
