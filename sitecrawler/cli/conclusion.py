"""How a run went: its exit code, its message and its summary."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from scrapy.crawler import Crawler

from sitecrawler.cli.advice import Advice
from sitecrawler.config.arguments import Arguments
from sitecrawler.core.closing import Closer
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.housekeeping import Housekeeper
from sitecrawler.core.opening import Opening
from sitecrawler.core.parts import optional_part, part
from sitecrawler.features.checks.plugin import Checking
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.stores import reading
from sitecrawler.output.summary import Summary
from sitecrawler.utils.errors import CrawlError, ExitCode

_NOTHING_FETCHED = "The crawl had already reached its end, so nothing was fetched."


class Exit(NamedTuple):
    code: ExitCode
    message: str
    crawl: str = ""  # what the reading commands take, if it was opened


class Conclusion(NamedTuple):
    exit: Exit
    summary: Sequence[str] = ()
    findings: Sequence[str] = ()  # printed at any log level


def conclude(crawler: Crawler, task: asyncio.Task[None], advice: Advice) -> Conclusion:
    error = task.exception() if task.done() and not task.cancelled() else None
    closer, ledger = optional_part(crawler, Closer), optional_part(crawler, Ledger)
    name = ledger.name if ledger else ""
    if isinstance(error, CrawlError):
        return Conclusion(Exit(error.exit_code, str(error)))
    if isinstance(error, ValueError) and closer:
        return Conclusion(Exit(ExitCode.USAGE, f"A setting has a wrong value: {error}"))
    if error:
        raise error
    if closer and ledger and closer.ending:
        try:
            return _sum_up(crawler, closer.ending, ledger, advice)
        except CrawlError as unreadable:
            return Conclusion(Exit(unreadable.exit_code, str(unreadable), name))
    where = f" Its state is in {name}; run the command again to resume." if name else ""
    return Conclusion(Exit(ExitCode.UNFINISHED, f"The crawl was stopped by force.{where}", name))


def _sum_up(crawler: Crawler, ending: Ending, ledger: Ledger, advice: Advice) -> Conclusion:
    arguments, settings, name = part(crawler, Arguments), crawler.settings, ledger.name
    audit = None
    if (arguments.checks or arguments.fails_on_broken) and ending.is_at_its_end:
        from sitecrawler.output.audit import Audit

        with reading(settings, name) as archive:
            audit = Audit(archive)
    summary, lines = crawler.get_extension(Summary), []
    is_news = not part(crawler, Opening).was_finished or part(crawler, Frontier).committed > 0
    is_news |= part(crawler, Checking).has_swept
    if summary:
        notes = part(crawler, Housekeeper).last_notes
        lines = summary.lines(ending, notes, audit.findings() if audit else ())
    # A resume cannot mend lost keys. The message has named the way out.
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
