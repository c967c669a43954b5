"""The components of the spider `site`, in order. `scrapy shell` and other spiders keep Scrapy's.

They are set in the bases. A user's own ITEM_PIPELINES then adds to ours, and the stock ones that
ours replace are not even imported, as any set to None would be.
"""

from typing import Any

from scrapy.settings import default_settings as stock


def _without(components: dict[str, int], *modules: str) -> dict[str, int]:
    return {path: order for path, order in components.items() if path.split(".")[2] not in modules}


COMPONENTS: dict[Any, Any] = {
    "SCHEDULER": "sitecrawler.engine.scheduler.LedgerScheduler",
    "DOWNLOADER": "sitecrawler.engine.downloader.PoliteDownloader",
    "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(
        ("http", "https"), "sitecrawler.fetch.handler.PageHandler"
    ),
    "DOWNLOADER_MIDDLEWARES_BASE": {
        **_without(
            stock.DOWNLOADER_MIDDLEWARES_BASE,
            "offsite",
            "robotstxt",
            "retry",
            "redirect",
            "cookies",
        ),
        "sitecrawler.middlewares.robots.RobotsMiddleware": 100,
        "sitecrawler.middlewares.retry.RetryMiddleware": 550,
        "sitecrawler.middlewares.redirects.RedirectMiddleware": 580,
        "sitecrawler.middlewares.cookies.CookiesMiddleware": 700,
    },
    # Links go to the ledger and never become spider output, so these would have nothing to do.
    "SPIDER_MIDDLEWARES_BASE": {},
    "ITEM_PIPELINES_BASE": {
        "sitecrawler.pipelines.track.TrackPipeline": -1,
        # With nothing between them, an original is never dropped after it has claimed its content.
        "sitecrawler.pipelines.dedup.DedupPipeline": 20,
        "sitecrawler.pipelines.store.StorePipeline": 21,
    },
    "EXTENSIONS_BASE": {
        **_without(
            stock.EXTENSIONS_BASE,
            "feedexport",
            "logstats",
            "spiderstate",
            "telnet",
            "remote_control",
        ),
        "sitecrawler.extensions.feeds.WholeCrawlFeeds": 0,
        "sitecrawler.extensions.progress.Progress": 0,
        "sitecrawler.extensions.summary.Summary": 0,
    },
}
