"""Every default. docs/reference.md describes them. This module imports no Scrapy."""

from sitecrawler import __version__

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
COMMANDS_MODULE = "sitecrawler.commands"

USER_AGENT = f"sitecrawler/{__version__} (a whole-site crawler built on Scrapy)"
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True
HTTPPROXY_AUTH_ENCODING = "utf-8"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

CONCURRENT_REQUESTS = 64
CONCURRENT_REQUESTS_PER_DOMAIN = 8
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

SITECRAWLER_CLIENT_CERT = ""
SITECRAWLER_CLIENT_KEY = ""
SITECRAWLER_CLIENT_KEY_PASSWORD = ""

SITECRAWLER_TRAPS_ENABLED = True
SITECRAWLER_TRAP_EXEMPT = ""
SITECRAWLER_SOFT_404_ENABLED = True
SITECRAWLER_STORE_HTML = True
SITECRAWLER_FOLLOW_ACTIONS = False

SITECRAWLER_BROWSER = ""
SITECRAWLER_RENDER_CONCURRENCY = 6
SITECRAWLER_RENDER_TIMEOUT = 10.0
SITECRAWLER_RENDER_SCROLLS = 50
SITECRAWLER_RENDER_PRESSES = 200
SITECRAWLER_RENDER_MEMORY_MB = 1024

SITECRAWLER_FLEET_CONCURRENCY = 32
SITECRAWLER_LEASE_TIMEOUT = 20.0
SITECRAWLER_REDIS_TIMEOUT = 60.0

LOG_LEVEL = "INFO"
LOGSTATS_INTERVAL = 10.0
WARN_ON_GENERATOR_RETURN_VALUE = False  # it reads the spider's source, which an egg keeps zipped

FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS_BASE = {
    "json": "scrapy.exporters.JsonItemExporter",
    **dict.fromkeys(("jsonlines", "jsonl", "jl"), "scrapy.exporters.JsonLinesItemExporter"),
    "csv": "sitecrawler.output.exporters.SpreadsheetExporter",
    "xml": "sitecrawler.output.exporters.WellFormedXmlExporter",
    "marshal": "scrapy.exporters.MarshalItemExporter",
    "pickle": "scrapy.exporters.PickleItemExporter",
    "parquet": "sitecrawler.output.exporters.parquet.ParquetExporter",
    "xlsx": "sitecrawler.output.exporters.xlsx.XlsxExporter",
    "sitemap": "sitecrawler.output.exporters.sitemap.SitemapExporter",
    "llms": "sitecrawler.output.exporters.llms.LlmsExporter",
}
