"""Works out a run's exit code, last message and summary."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from scrapy.crawler import Crawler

from sitecrawler.cli.advice import Advice
from sitecrawler.core.lookup import find_crawl
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.references import checks_in
from sitecrawler.ledger.stores import reading
from sitecrawler.output.summary import Summary
from sitecrawler.utils.errors import CrawlError, ExitCode

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


_NOTHING_FETCHED = "The crawl had already reached its end, so nothing was fetched."


class Exit(NamedTuple):
    """A run's exit code and last message, and the name of its crawl."""

    code: ExitCode
    message: str
    crawl: str = ""  # as the reading commands take it, or empty if the crawl was not opened


class Conclusion(NamedTuple):
    """Everything that a command prints when its run has ended."""

    exit: Exit
    summary: Sequence[str] = ()
    findings: Sequence[str] = ()  # printed at any log level


def conclude(crawler: Crawler, task: asyncio.Task[None], advice: Advice) -> Conclusion:
    error = task.exception() if task.done() and not task.cancelled() else None
    crawl = find_crawl(crawler)
    name = crawl.ledger.name if crawl else ""
    if isinstance(error, CrawlError):
        return Conclusion(Exit(error.exit_code, str(error)))
    if isinstance(error, ValueError) and crawl:
        return Conclusion(Exit(ExitCode.USAGE, f"A setting has a wrong value: {error}"))
    if error:
        raise error
    if crawl and crawl.closer.ending:
        try:
            return _sum_up(crawl, crawl.closer.ending, advice)
        except CrawlError as unreadable:
            return Conclusion(Exit(unreadable.exit_code, str(unreadable), name))
    where = f" Its state is in {name}; run the command again to resume." if name else ""
    return Conclusion(Exit(ExitCode.UNFINISHED, f"The crawl was stopped by force.{where}", name))


def _sum_up(crawl: "SiteCrawl", ending: Ending, advice: Advice) -> Conclusion:
    crawler, arguments, ledger = crawl.crawler, crawl.arguments, crawl.ledger
    settings, name, notes = crawler.settings, ledger.name, crawl.runner.housekeeper.last_notes
    audit = None
    is_stored = not ((fresh := crawl.plugins.get("fresh")) and fresh.keeps_old_crawl)
    if fresh and is_stored:
        advice.leave_out_fresh()
    if (checks_in(notes) or arguments.fails_on_broken) and ending.is_at_its_end and is_stored:
        from sitecrawler.output.audit import Audit

        with reading(settings, name) as archive:
            audit = Audit(archive)
    summary, lines = crawler.get_extension(Summary), []
    is_news = not crawl.opening.was_finished or crawl.frontier.committed > 0
    if summary:
        lines = summary.lines(ending, notes, audit.findings() if audit else ())
    # A resume cannot bring back keys that Redis has lost, and the message says what to do.
    if lines and not (ledger.fleet and ending.reason == "state_error"):
        table = "redirects" if arguments.url_list and not arguments.follow else ""
        first, *rest = advice.next_step(ending, name, settings, is_news, table, bool(audit))
        lines += [f"Next:     {first}", *(" " * 10 + line for line in rest)]
    message = ending.message if is_news or ending.code else _NOTHING_FETCHED
    if audit and audit.broken and arguments.fails_on_broken:
        message += " Something is broken, so the exit code is 4." * (not ending.code)
        code = ending.code or ExitCode.FINDINGS
        return Conclusion(Exit(code, message, name), lines, list(audit.lines()))
    return Conclusion(Exit(ending.code, message, name), lines)
