"""A start URL that redirects to https on another port takes that port into the scope."""

from sitecrawler.policy.scope import SECURE_TWIN, Scope
from sitecrawler.store.protocols import Journal, Notes


class Twins:
    def __init__(self, scope: Scope, journal: Journal) -> None:
        self._scope = scope
        self._journal = journal

    def restore(self, notes: Notes) -> None:
        if twin := notes.get(SECURE_TWIN):
            self._scope.take_in(twin)

    async def start_led_to(self, url: str) -> None:
        if self._scope.is_secure_twin(url):
            self._scope.take_in(url)
            await self._journal.note(SECURE_TWIN, url)

    async def catch_up(self, leased_url: str) -> None:
        """Another worker may have followed the start URL."""
        if self._scope.is_secure_twin(leased_url):
            self.restore(await self._journal.notes())
