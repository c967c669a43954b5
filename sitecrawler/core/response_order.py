"""Lets pages become rows in the order of their requests, and not of their responses.

Which of two copies is the row must not depend on which server thread was quicker. So a page that
has been read may wait for the requests that went out before it, though never for long.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable

_PATIENCE = 2.0  # seconds, after which the requests ahead are no longer waited for
_MOST_WAITING = 128  # pages, which are all in memory

# Requests by entry id, oldest first. A page that has been read waits for its future.
_Open = dict[str, asyncio.Future[None] | None]


class ResponseOrder:
    """Each site's open requests in the order of sending, and the pages that wait for them."""

    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room  # a page that waits keeps no host busy
        self._by_site: defaultdict[str, _Open] = defaultdict(dict)
        self._open_with: dict[str, _Open] = {}  # by entry id, those of its site
        self.waiting: set[str] = set()

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self._open_with

    def sent(self, entry_id: str, site: str = "") -> None:
        self.ended(entry_id)
        self._open_with[entry_id] = requests = self._by_site[site]
        requests[entry_id] = None

    def ended(self, entry_id: str) -> None:
        """Stop waiting for this request, and wake the pages that waited only for it."""
        requests = self._open_with.get(entry_id)
        while requests:
            del self._open_with[entry_id]
            if (turn := requests.pop(entry_id)) and not turn.done():
                turn.set_result(None)
            if not requests.get(entry_id := next(iter(requests), "")):
                return

    async def turn_of(self, entry_id: str) -> None:
        requests = self._open_with.get(entry_id)
        if not requests or (next(iter(requests)) == entry_id and not self.waiting):
            self.ended(entry_id)
            return
        loop = asyncio.get_running_loop()
        turn = requests[entry_id] = loop.create_future()
        is_patient = len(self.waiting) < _MOST_WAITING and next(iter(requests)) != entry_id
        timer = loop.call_later(_PATIENCE * is_patient, self._give_up_before, entry_id)
        self.waiting.add(entry_id)
        self._on_room()
        try:
            await turn
        finally:
            self.waiting.discard(entry_id)
            timer.cancel()

    def _give_up_before(self, entry_id: str) -> None:
        while requests := self._open_with.get(entry_id):
            self.ended(next(iter(requests)))
