"""Wires a refresh and a folder of Markdown. No other crawl imports them."""

from collections.abc import Awaitable, Callable

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.core.admission import Admission
from sitecrawler.core.closing import Closer
from sitecrawler.core.discovery import Discovery
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.seen import Seen
from sitecrawler.features.blocks.symptoms import Symptoms
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.markdown.pages import MarkdownPages, check_folder
from sitecrawler.features.refresh.earlier import open_earlier
from sitecrawler.features.refresh.evidence import Evidence
from sitecrawler.features.refresh.plugin import Refresh
from sitecrawler.features.refresh.reuse import Reuse
from sitecrawler.features.refresh.validation import Validation
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.stores import reading
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.probes import Prober
from sitecrawler.net.requesters import Requesters

_Step = Callable[[], Awaitable[None]]


def prepare(settings: BaseSettings, arguments: Arguments) -> StoredCrawl | None:
    """Refuses what would fail later. Returns the crawl to refresh, if there is one."""
    if arguments.markdown_dir:
        check_folder(arguments.markdown_dir)
    return open_earlier(settings, arguments) if arguments.since else None


def assemble_refresh(
    crawler: Crawler,
    earlier: StoredCrawl,
    arguments: Arguments,
    has_standard_rows: bool,
    requesters: Requesters,
    ledger: Ledger,
    frontier: Frontier,
    admission: Admission,
    discovery: Discovery,
    seen: Seen,
    symptoms: Symptoms,
    prober: Prober,
    pacer: Pacer,
) -> tuple[Refresh, Validation]:
    reuse = Reuse(earlier, arguments, has_standard_rows, admission, seen, symptoms)
    writes_markdown = bool(arguments.markdown_dir)
    evidence = Evidence(earlier, ledger, prober, admission.refusal, pacer.sleep, writes_markdown)
    refresh = Refresh(earlier, arguments, ledger, frontier, admission, discovery, reuse, evidence)
    crawler.signals.connect(refresh.close, signals.engine_stopped)
    return refresh, Validation(earlier, arguments, requesters)


def assemble_markdown(
    crawler: Crawler,
    arguments: Arguments,
    has_standard_rows: bool,
    ledger: Ledger,
    stores_html: bool,
    earlier: StoredCrawl | None,
) -> MarkdownPages:
    pages = MarkdownPages(
        arguments, has_standard_rows, ledger.fleet is not None, stores_html, earlier
    )
    crawler.signals.connect(pages.close, signals.engine_stopped)
    return pages


def last_step(
    crawler: Crawler,
    ledger: Ledger,
    closer: Closer,
    judge: _Step,
    refresh: Refresh | None,
    markdown: MarkdownPages | None,
) -> _Step:
    """The verdict needs a refresh's sum, and the folder may change only after the verdict."""

    async def step() -> None:
        await ledger.flush()
        with reading(crawler.settings, ledger.name) as archive:
            own = StoredCrawl(archive)
            if refresh:
                await refresh.sum_up(own)
            await judge()
            if markdown and closer.has_succeeded:
                markdown.complete(own, refresh.earlier if refresh else None)

    return step
