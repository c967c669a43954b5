"""Every default, and the order of the components. docs/reference.md describes them."""

from sitecrawler import __version__

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
COMMANDS_MODULE = "sitecrawler.commands"

USER_AGENT = f"sitecrawler/{__version__} (a whole-site crawler built on Scrapy)"
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

CONCURRENT_REQUESTS = 64
CONCURRENT_REQUESTS_PER_DOMAIN = 8
CONCURRENT_ITEMS = 1  # a response gives one item at most, and each unit costs a task
REDIRECT_MAX_TIMES = 10

RETRY_TIMES = 4
RETRY_HTTP_CODES = [408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 525, 527, 529, 530]
SITECRAWLER_RETRY_DELAY = 0.2
SITECRAWLER_RETRY_FACTOR = 2.0
SITECRAWLER_RETRY_JITTER = 0.5
SITECRAWLER_RETRY_AFTER_MAX = 300.0
SITECRAWLER_BREAKER_COOLDOWN = 1.0
SITECRAWLER_OUTAGE_TIMEOUT = 300.0

DOWNLOAD_TIMEOUT = 60.0
SITECRAWLER_CONNECT_TIMEOUT = 10.0
DOWNLOAD_MAXSIZE = 32 * 1024 * 1024
DOWNLOAD_WARNSIZE = 0
SITECRAWLER_SITEMAP_MAXSIZE = 50 * 1024 * 1024
SITECRAWLER_MAX_NESTING = 20_000
SITECRAWLER_MAX_LINKS = 100_000
URLLENGTH_LIMIT = 4096

SITECRAWLER_TRAPS_ENABLED = True
SITECRAWLER_TRAP_EXEMPT = ""
SITECRAWLER_STORE_HTML = True

SITECRAWLER_FLEET_CONCURRENCY = 32
SITECRAWLER_LEASE_TIMEOUT = 20.0
SITECRAWLER_REDIS_TIMEOUT = 60.0

LOG_LEVEL = "INFO"
LOGSTATS_INTERVAL = 10.0
WARN_ON_GENERATOR_RETURN_VALUE = False  # it reads the spider's source, which an egg keeps zipped

FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {
    "csv": "sitecrawler.exporters.SpreadsheetExporter",
    "xml": "sitecrawler.exporters.WellFormedXmlExporter",
}

SCHEDULER = "sitecrawler.scheduler.LedgerScheduler"
DOWNLOADER = "sitecrawler.downloader.PoliteDownloader"
DOWNLOAD_HANDLERS = {
    "http": "sitecrawler.handler.PageHandler",
    "https": "sitecrawler.handler.PageHandler",
    "ftp": None,
    "s3": None,
}
DOWNLOADER_MIDDLEWARES = {
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "scrapy.downloadermiddlewares.retry.RetryMiddleware": None,
    "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": None,
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None,
    "sitecrawler.middlewares.robots.RobotsMiddleware": 100,
    "sitecrawler.middlewares.retry.RetryMiddleware": 550,
    "sitecrawler.middlewares.redirects.RedirectMiddleware": 580,
    "sitecrawler.middlewares.cookies.CookiesMiddleware": 700,
}
# Links go to the ledger and never become spider output, so these would have nothing to do.
SPIDER_MIDDLEWARES = {
    "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
    "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
    "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
    "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
    "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
    "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
}
ITEM_PIPELINES = {
    "sitecrawler.pipelines.dedup.DedupPipeline": 10,
    "sitecrawler.pipelines.store.StorePipeline": 20,
}
EXTENSIONS = {
    "scrapy.extensions.feedexport.FeedExporter": None,
    "scrapy.extensions.logstats.LogStats": None,
    "scrapy.extensions.spiderstate.SpiderState": None,
    "scrapy.extensions.telnet.TelnetConsole": None,
    "scrapy.extensions.remote_control.RemoteControl": None,
    "sitecrawler.extensions.feeds.WholeCrawlFeeds": 0,
    "sitecrawler.extensions.progress.Progress": 0,
    "sitecrawler.extensions.summary.Summary": 0,
}
