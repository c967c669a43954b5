"""The project's one spider, `site`.

`SiteSpider` is public, and users subclass it. It only turns pages into rows: the crawl itself is
built by the add-on that it installs, `core.crawl.SiteCrawlAddon`. `addon.py` extends that with
what a user's project needs.
"""
