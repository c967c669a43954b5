"""Wires a refresh and a folder of Markdown. No other crawl imports them."""

from collections.abc import Awaitable, Callable

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecrawler.changes.crawls import StoredCrawl
from sitecrawler.config.arguments import Arguments
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.fetch.probes import Prober
from sitecrawler.fetch.requesters import Requesters
from sitecrawler.frontier.closing import Closer
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.seen import Seen
from sitecrawler.markdown.pages import MarkdownPages, check_folder
from sitecrawler.policy.symptoms import Symptoms
from sitecrawler.refresh.earlier import open_earlier
from sitecrawler.refresh.evidence import Evidence
from sitecrawler.refresh.refresh import Refresh
from sitecrawler.refresh.reuse import Reuse
from sitecrawler.refresh.validation import Validation
from sitecrawler.stages.admit import Admission
from sitecrawler.stages.discover import Discovery
from sitecrawler.store.protocols import Ledger
from sitecrawler.store.stores import reading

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
