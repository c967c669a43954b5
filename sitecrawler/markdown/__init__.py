"""The folder of `markdown_dir`. No other crawl imports it."""
