"""Connects the WARC file to a crawl."""

from collections.abc import Iterable
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.feeds import local_path
from sitecrawler.config.values import Config
from sitecrawler.config.writable import check_writable
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.warc.claims import SUFFIX, WarcFile, refuse_if_foreign
from sitecrawler.features.warc.recorder import Recorder
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import READ, total
from sitecrawler.ledger.stores import reading
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.files import is_device
from sitecrawler.utils.log import logger

_SCHEMES = ("http", "https")


class WarcPlugin(Plugin):
    """Installs the recording download handler, and opens and closes its file."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        settings, name = crawler.settings, arguments.get("warc")
        path = Path(name).expanduser()
        if not name.endswith(SUFFIX) or "://" in name:
            raise RefusedError(
                f"--warc takes a local file whose name ends in {SUFFIX}, not {name}."
            )
        check_writable(path, "--warc")
        if is_device(path):
            raise RefusedError(f"--warc takes a file that a resume can read, which {name} is not.")
        feeds = filter(None, (local_path(str(uri)) for uri in settings.getdict("FEEDS")))
        if any(feed.resolve() == path.resolve() for feed in feeds):
            raise RefusedError(f"A feed and the WARC would both write to {name}. Rename one.")
        refuse_if_foreign(path)
        if any(map(settings.getdict("DOWNLOAD_HANDLERS").get, _SCHEMES)):
            raise RefusedError(
                "--warc cannot see what your own DOWNLOAD_HANDLERS for http or https fetch. "
                "Leave out one or the other."
            )
        if settings.getbool("HTTPCACHE_ENABLED"):
            logger.warning("Responses from HTTPCACHE_ENABLED's cache are not in the WARC.")

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        crawler, arguments, ledger = crawl.crawler, crawl.arguments, crawl.ledger
        settings = crawler.settings
        path, is_shared = Path(arguments.get("warc")).expanduser(), ledger.fleet is not None
        self._file = WarcFile(path, self._read_crawl, is_shared, bool(arguments.get("since")))
        self.recorder = Recorder(crawl, self._file.claim, path if is_shared else None)
        handlers = settings.getdict("DOWNLOAD_HANDLERS")
        ours = {
            name: f"{__package__}.handler.RecordingHandler" for name in _SCHEMES if handlers[name]
        }
        settings.set("DOWNLOAD_HANDLERS", handlers | ours, "cmdline")
        crawler.signals.connect(self.recorder.open, signals.spider_opened)
        crawler.signals.connect(self.recorder.close, signals.spider_closed)
        crawler.signals.connect(self._commit, signals.engine_stopped)

    def summary(self) -> Iterable[str]:
        return self._file.summary

    def _read_crawl(self) -> tuple[Notes, int]:
        """Return the stored crawl's notes, and the number of pages that it has read."""
        with reading(self.crawl.crawler.settings, self.crawl.ledger.name) as archive:
            return archive.notes(), total(archive.tally(), *READ)

    def _commit(self) -> None:
        self.crawl.closer.if_succeeded(self._file.commit)
        self._file.close()
