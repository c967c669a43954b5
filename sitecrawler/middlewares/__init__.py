"""Downloader middlewares that take the place of Scrapy's own.

They cover robots.txt, credentials, retries, redirects, cookies and compression. Most are thin
adapters to `net`, and find the crawl's state with `crawl_of`. `config.components` installs them and
sets their order. `RedirectMiddleware` is public, and also works in any Scrapy project.
"""
