"""Decides when a new crawl takes the place of the old one."""

from collections.abc import Iterable
from typing import Protocol, cast

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger.ending import Ending
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Outcome, total
from sitecrawler.ledger.stores import DRAFTS
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.log import logger

_SERVED = (Outcome.PAGE, Outcome.CALLBACK)


class _Draft(Protocol):
    """A ledger that is written beside the crawl which it is to replace."""

    async def take_over(self) -> None: ...


class FreshPlugin(Plugin):
    """Keeps the old crawl until the new one has a page that is no block page or notice."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._name = crawl.ledger.name
        self.keeps_old_crawl = self._name in DRAFTS

    async def open(self, notes: Notes) -> None:
        if self.keeps_old_crawl:
            logger.info("Starting afresh. The crawl in %s stays until this has a page.", self._name)

    async def sync(self) -> None:
        crawl = self.crawl
        if not (self.keeps_old_crawl and total(await crawl.frontier.tally(), *_SERVED)):
            return
        if not (await crawl.verdict.on(await crawl.ledger.notes())).is_site_replaced:
            await cast(_Draft, crawl.ledger).take_over()
            self.keeps_old_crawl = self._name in DRAFTS

    async def close(self) -> None:
        if not self.keeps_old_crawl:
            return
        message = f"The new crawl did not get the site, so {self._name} is as it was."
        if await self.crawl.verdict.settle():  # or its empty feed would replace the old crawl's
            self.crawl.closer.stop(Ending("start_failed", ExitCode.FAILED, message))
        else:
            logger.warning("%s", message)

    def summary(self) -> Iterable[str]:
        return ["Fresh:    this run was not stored, and the old crawl stays"] * self.keeps_old_crawl
