"""The command `delete`."""

import argparse

from sitecrawler.cli import reading
from sitecrawler.ledger.stores import is_shared, require_redis
from sitecrawler.utils.errors import RefusedError


class Command(reading.ReadingCommand):
    """The command `delete`, to remove a shared crawl's keys from Redis."""

    operands = ("CRAWL_ID",)

    def short_desc(self) -> str:
        return "Delete a shared crawl from Redis"

    def long_desc(self) -> str:
        return "Delete every key of a shared crawl that has no live worker. Needs --redis."

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        if not is_shared(self.settings):
            raise RefusedError(
                "delete needs --redis URL. To delete a local crawl, remove its folder."
            )
        require_redis()
        from sitecrawler.ledger.redis.archive import delete_crawl

        delete_crawl(self.settings.for_scrapy(), args[0])
        reading.print_lines([f"Deleted {args[0]}"])
