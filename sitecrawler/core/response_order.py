"""Lets pages become rows in the order of their requests, and not of their responses.

Which of two copies is the row must not depend on which server thread was quicker. So a page that
has been read may wait for the requests that went out before it, though never for long.
"""

import asyncio
from collections.abc import Callable

_PATIENCE = 2.0  # seconds, after which the requests ahead are no longer waited for
_MOST_WAITING = 128  # pages, which are all in memory


class ResponseOrder:
    """The open requests in the order of sending, and the pages that wait for earlier ones."""

    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room  # a page that waits keeps no host busy
        # By entry id, oldest first. A page that has been read waits for its future.
        self._open: dict[str, asyncio.Future[None] | None] = {}
        self.waiting: set[str] = set()

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self._open

    def sent(self, entry_id: str) -> None:
        self.ended(entry_id)
        self._open[entry_id] = None

    def ended(self, entry_id: str) -> None:
        """Stop waiting for this request, and wake the pages that waited only for it."""
        if (turn := self._open.pop(entry_id, None)) and not turn.done():
            turn.set_result(None)
        while self._open and (turn := self._open[first := next(iter(self._open))]):
            del self._open[first]
            if not turn.done():
                turn.set_result(None)

    async def turn_of(self, entry_id: str) -> None:
        if entry_id not in self._open or (next(iter(self._open)) == entry_id and not self.waiting):
            self.ended(entry_id)
            return
        loop = asyncio.get_running_loop()
        turn = self._open[entry_id] = loop.create_future()
        is_patient = len(self.waiting) < _MOST_WAITING and next(iter(self._open)) != entry_id
        timer = loop.call_later(_PATIENCE * is_patient, self._give_up_before, entry_id)
        self.waiting.add(entry_id)
        self._on_room()
        try:
            await turn
        finally:
            self.waiting.discard(entry_id)
            timer.cancel()

    def _give_up_before(self, entry_id: str) -> None:
        while entry_id in self._open:
            self.ended(next(iter(self._open)))
