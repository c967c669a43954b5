"""Wires the parts of a crawl that writes a WARC. No other crawl imports them."""

from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.feeds import check_writable, local_path
from sitecrawler.core.closing import Closer
from sitecrawler.features.warc.claims import SUFFIX, WarcFile, refuse_if_foreign
from sitecrawler.features.warc.recorder import Recorder
from sitecrawler.features.warc.secrets import Secrets
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.records import READ, total
from sitecrawler.ledger.stores import reading
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.files import is_device
from sitecrawler.utils.log import logger

_SCHEMES = ("http", "https")


def check(settings: BaseSettings, name: str) -> None:
    """What can be refused before the crawl has a folder."""
    path = Path(name).expanduser()
    if not name.endswith(SUFFIX) or "://" in name:
        raise RefusedError(f"--warc takes a local file whose name ends in {SUFFIX}, not {name}.")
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
        logger.warning("Answers that come from HTTPCACHE_ENABLED's cache are not in the WARC.")


def assemble(
    crawler: Crawler, arguments: Arguments, ledger: Ledger, closer: Closer
) -> tuple[WarcFile, Recorder]:
    assert arguments.warc
    settings = crawler.settings

    def read() -> tuple[Notes, int]:
        with reading(settings, ledger.name) as archive:
            return archive.notes(), total(archive.tally(), *READ)

    secrets = Secrets(arguments, settings)
    path, is_shared = Path(arguments.warc).expanduser(), ledger.fleet is not None
    file = WarcFile(path, read, is_shared, bool(arguments.since))
    recorder = Recorder(file.claim, secrets, settings, ledger, closer, path if is_shared else None)
    handlers = settings.getdict("DOWNLOAD_HANDLERS")
    ours = {
        name: "sitecrawler.features.warc.handler.RecordingHandler"
        for name in _SCHEMES
        if handlers[name]
    }
    settings.set("DOWNLOAD_HANDLERS", handlers | ours, "cmdline")
    crawler.signals.connect(recorder.open, signals.spider_opened)
    crawler.signals.connect(recorder.close, signals.spider_closed)
    crawler.signals.connect(file.close, signals.engine_stopped)
    return file, recorder
