"""Writes the run's rows to the spool, and pauses the crawl while the spool is full."""

from collections.abc import Sequence
from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger.packing import to_json
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.spool import SPOOL, Spool

_URLS_A_BATCH = 32
_MOST_BATCHES = 8


class StreamPlugin(Plugin):
    """Spools the crawl's name and whether it is resumed, and then each URL's id with its items."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._spool = Spool(crawl.config.settings[SPOOL])
        self._lines: list[str] = []
        self._is_resumed = self._is_announced = False

    async def open(self, notes: Notes) -> None:
        self._is_resumed = "began" in notes

    async def sync(self) -> None:
        # The first call comes when a resume has withdrawn the rows that it does not want.
        if not (self._is_announced or self.crawl.closer.ending):
            self._is_announced = True
            self._lines.insert(0, to_json([self.crawl.ledger.name, self._is_resumed]))
        if self._lines and self._is_announced:
            await self._send()

    async def before_lease(self) -> bool:
        return self._spool.has_unread(_MOST_BATCHES)

    async def on_stored(self, entry: Entry, items: Sequence[Any]) -> None:
        self._lines.append(to_json([entry.id, items]))
        if len(self._lines) >= _URLS_A_BATCH:
            await self._send()

    async def _send(self) -> None:
        lines, self._lines = self._lines, []
        with self.crawl.closer.on_error():
            await self.crawl.ledger.flush()  # so that no kill undoes a row that was yielded
            try:
                self._spool.write(lines)
            except OSError as error:
                raise CrawlError(
                    f"Cannot pass the rows on through the temporary folder: {error.strerror}. "
                    "Make room there, or name another in TMPDIR, and resume."
                ) from None
