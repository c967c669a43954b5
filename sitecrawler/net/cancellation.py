"""A request that whoever made it may give up, as a page that is closed does its own."""

import asyncio

from scrapy.exceptions import IgnoreRequest


class AbandonedError(IgnoreRequest):
    pass


class Cancellation:
    def __init__(self) -> None:
        self.is_abandoned = False
        self.deadline: asyncio.Timeout | None = None  # while it is on the wire

    def abandon(self) -> None:
        """An answer that never comes would otherwise hold one of its host's few places."""
        self.is_abandoned = True
        if self.deadline and not self.deadline.expired():
            self.deadline.reschedule(0)
