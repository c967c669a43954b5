"""Rules that return a verdict with a reason. No Scrapy, no I/O and no clock."""
