"""Connects the checks to a crawl, which keeps those that any of its runs or workers was given."""

import asyncio
from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.checks.report import UNCHECKED
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import READ, Entry, Purpose, total
from sitecrawler.ledger.references import CHECKS, Check, checks_in
from sitecrawler.page.job import PageTask
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

if TYPE_CHECKING:
    from sitecrawler.features.checks.checker import Checker

_SWEPT = "swept"


class ChecksPlugin(Plugin):
    """Sweeps the stored pages when the crawl is otherwise done, and runs each check's lease."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._config = crawl.config
        self._checker: Checker | None = None
        self._loading = asyncio.Lock()
        self.checks = {
            Check(name) for names in crawl.arguments.get("check") or () for name in names
        }

    async def before_open(self, notes: Notes) -> None:
        """Refuse a new check that needs HTML which was not stored."""
        new = self.checks - set(checks_in(notes)) - {Check.EXTERNAL}
        if new and not await self._new_checker(notes).sweep.can_read_pages():
            raise RefusedError(
                f"The crawl {self._ledger.name} did not store its pages' HTML "
                f"(SITECRAWLER_STORE_HTML=False), so {' and '.join(sorted(new))} cannot be "
                "checked now. Give the check to a new crawl."
            )

    async def open(self, notes: Notes) -> None:
        if kept := set(checks_in(notes)) - self.checks:
            logger.info("The crawl keeps its checks: %s", ", ".join(sorted(kept)))
        self.checks |= kept
        if not self.checks:
            return
        await self._ledger.note(CHECKS, {"of": sorted(self.checks), "hops": self._config.max_hops})

    async def on_correction(self, gone: Container[str], back: Iterable[str]) -> None:
        await self._ledger.note(_SWEPT, None)

    def page_tasks(self) -> Mapping[str, PageTask]:
        if not self.checks:
            return {}
        from sitecrawler.features.checks.references import note_references

        return {"references": note_references}

    async def before_fetch(self, entry: Entry) -> bool:
        if is_check := entry.purpose is Purpose.CHECK:
            self.crawl.runner.spawn(self._check(entry))
        return is_check

    async def on_idle(self, final: bool) -> bool:
        """Sweep the pages if they or the checks have changed, which may queue checks."""
        if not (final and (self.checks or self._ledger.fleet)):
            return False
        tallies = self._frontier.tallies
        notes = await self._ledger.notes()
        self.checks.update(checks_in(notes))
        config, epoch = self._config, self._frontier.epoch
        state = [sorted(self.checks), total(tallies, *READ), config.max_hops, config.limits]
        if not self.checks or notes.get(_SWEPT) == state:
            return False
        logger.info("Checking %s", ", ".join(sorted(self.checks)))
        self._checker, self.crawl.opening.was_finished = self._new_checker(notes), False
        await self._ledger.note(UNCHECKED, await self._checker.sweep.run())
        if epoch == self._frontier.epoch:
            await self._ledger.note(_SWEPT, state)
        self._frontier.changed.set()
        return True

    async def _check(self, leased: Entry) -> None:
        with self.crawl.closer.on_error():
            async with self._loading:
                if not self._checker:
                    notes = await self._ledger.notes()
                    self.checks.update(checks_in(notes))
                    self._checker = self._new_checker(notes)
            await self._checker.check(leased)

    def _new_checker(self, notes: Notes) -> "Checker":
        from sitecrawler.features.checks.checker import Checker

        return Checker(self.crawl, self.checks, notes)
