"""Works out a run's exit code, last message and summary, and puts them in the stats and the log."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakSet

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.cli.advice import Advice
from sitecrawler.core.lookup import crawl_of, find_crawl
from sitecrawler.ledger.ending import Ending, from_scrapy
from sitecrawler.ledger.notes import map_in, replayed_in
from sitecrawler.ledger.references import checks_in
from sitecrawler.ledger.stores import reading
from sitecrawler.output.redirects import MapCheck
from sitecrawler.output.summary import Summary
from sitecrawler.utils.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import printable

if TYPE_CHECKING:
    from sitecrawler.output.audit import Audit

# The crawlers whose conclusion a command of ours prints. Any other logs its own.
OF_OUR_COMMANDS: WeakSet[Crawler] = WeakSet()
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
    level: int = logging.ERROR  # of the summary, in a log

    @property
    def text(self) -> str:
        lines = [self.exit.message, *(f"  {line}" for line in self.summary)]
        return "\n".join(map(printable, lines))


class Concluder:
    """Follows a run to its end, under any command, and says how it went.

    The stats are set before any handler of the user's learns that the spider has closed. They are
    set again after the feeds have closed and after the other files have, since either may fail.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    def conclude(self, error: BaseException | None, advice: Advice) -> Conclusion:
        crawl = find_crawl(self._crawler)
        name = crawl.ledger.name if crawl else ""
        if isinstance(error, CrawlError):
            return Conclusion(Exit(error.exit_code, str(error)))
        if isinstance(error, ValueError) and crawl:
            return Conclusion(Exit(ExitCode.USAGE, f"A setting has a wrong value: {error}"))
        if error:
            raise error
        if crawl and crawl.closer.ending:
            try:
                return self._sum_up(crawl.closer.ending, advice)
            except CrawlError as unreadable:
                return Conclusion(Exit(unreadable.exit_code, str(unreadable), name))
        can_resume = crawl and name and not crawl.arguments.get("replay")
        where = f" Its state is in {name}; run the command again to resume." if can_resume else ""
        message = f"The crawl was stopped by force.{where}"
        return Conclusion(Exit(ExitCode.UNFINISHED, message, name))

    def _spider_closed(self) -> None:
        if find_crawl(self._crawler):
            self._record_stats()
            # Connected only now, so that they follow the handlers which write files.
            self._crawler.signals.connect(self._record_stats, signals.feed_exporter_closed)
            self._crawler.signals.connect(self._engine_stopped, signals.engine_stopped)

    def _record_stats(self) -> Conclusion:
        stats, job = self._crawler.stats, crawl_of(self._crawler).arguments.get("_job")
        conclusion = self.conclude(None, Advice(words=[f"_job={job}"] if job else []))
        stats.set_value("sitecrawler/exit_code", int(conclusion.exit.code))
        if conclusion.level == logging.ERROR:
            stats.max_value("log_count/ERROR", 1)  # Scrapy stops counting before it is logged
        return conclusion

    def _engine_stopped(self) -> None:
        conclusion = self._record_stats()
        if self._crawler not in OF_OUR_COMMANDS:
            verdict = self._crawler.stats.get_value("sitecrawler/verdict")
            if verdict and not conclusion.summary:  # a run that got no page has none
                conclusion = conclusion._replace(summary=[f"Verdict:  {verdict}"])
            lines = [conclusion.text, *map(printable, conclusion.findings)]
            logger.log(conclusion.level, "\n".join(lines), extra={"spider": self._crawler.spider})

    @cached_property
    def _audit(self) -> "Audit":
        from sitecrawler.output.audit import Audit

        with reading(self._crawler.settings, crawl_of(self._crawler).ledger.name) as archive:
            return Audit(archive)

    @cached_property
    def _map_check(self) -> MapCheck:
        with reading(self._crawler.settings, crawl_of(self._crawler).ledger.name) as archive:
            return MapCheck(archive)

    def _sum_up(self, ending: Ending, advice: Advice) -> Conclusion:
        crawler, crawl = self._crawler, crawl_of(self._crawler)
        arguments, ledger = crawl.arguments, crawl.ledger
        settings, name, notes = crawler.settings, ledger.name, crawl.runner.housekeeper.last_notes
        is_audit = (checks_in(notes) or arguments.fails_on_broken) and ending.is_at_its_end
        is_stored = not ((fresh := crawl.plugins.get("fresh")) and fresh.keeps_old_crawl)
        if fresh and is_stored:
            advice.leave_out_fresh()
        audit = self._audit if is_audit and is_stored else None
        checked = self._map_check if map_in(notes) and ending.is_at_its_end and is_stored else None
        summary, lines, is_complete = crawler.get_extension(Summary), [], True
        is_news = not crawl.opening.was_finished or crawl.frontier.committed > 0
        if summary:
            is_complete = summary.record_stats(ending, notes).is_complete
            lines = summary.lines(ending, notes, audit.findings() if audit else ())
            lines[1:1] = checked.summary() if checked else []
        # A resume cannot bring back keys that Redis has lost, and the message says what to do.
        if lines and not (ledger.fleet and ending.reason == "state_error"):
            is_check = arguments.has_map or (arguments.url_list and not arguments.follow)
            table = "redirects" if is_check else ""
            first, *rest = advice.next_step(
                ending, name, settings, is_news, table, bool(audit), bool(replayed_in(notes))
            )
            lines += [f"Next:     {first}", *(" " * 10 + line for line in rest)]
        message = ending.message if is_news or ending.code else _NOTHING_FETCHED
        faults: dict[str, list[str]] = {}  # each with its findings
        if audit and audit.broken and arguments.fails_on_broken:
            faults["something is broken"] = list(audit.lines())
        if checked and not checked.has_passed and arguments.fails_on_redirects:
            faults["not all redirects are known to match"] = list(checked.lines())
        if faults:
            cause = " and ".join(faults).capitalize()
            message += f" {cause}, so the exit code is 4." * (not ending.code)
            code = ending.code or ExitCode.FINDINGS
            findings = [line for each in faults.values() for line in each]
            return Conclusion(Exit(code, message, name), lines, findings)
        return Conclusion(Exit(ending.code, message, name), lines, (), _level(ending, is_complete))


def _level(ending: Ending, is_complete: bool) -> int:
    """Return the log level of a run's end. A stop that was asked for is no error."""
    was_stopped = ending.reason in ("page_cap", "stopped") or ending == from_scrapy(ending.reason)
    if ending.code and not (ending.code is ExitCode.UNFINISHED and was_stopped):
        return logging.ERROR
    return logging.INFO if is_complete else logging.WARNING
