"""A start URL's redirects may change the scope: to https on another port, or to another folder."""

from sitecrawler.config.scope import LANDING, SECURE_TWIN, Scope
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.records import Entry


class Scoping:
    """Applies such changes to the scope, and shares them with the other workers."""

    def __init__(self, scope: Scope, ledger: Ledger) -> None:
        self._scope = scope
        self._ledger = ledger
        self._has_caught_up = not scope.keeps_to_folders

    async def start_led_to(self, url: str) -> None:
        if self._scope.is_secure_twin(url):
            self._scope.take_in(url)
            await self._ledger.note(f"{SECURE_TWIN} {url}", url)

    async def start_landed(self, start_url: str, page: str) -> None:
        if self._scope.keeps_to_folders:
            self._scope.landed(start_url, page)
            await self._ledger.note(LANDING + start_url, page)

    async def catch_up(self, leased: Entry) -> None:
        """Take in the changes of another worker, which may have followed a start URL."""
        scope, url = self._scope, leased.url
        if not self._ledger.fleet or leased.is_start:
            return
        if not self._has_caught_up or scope.is_secure_twin(url) or scope.is_outside_folders(url):
            scope.restore(await self._ledger.notes())
            self._has_caught_up = True
