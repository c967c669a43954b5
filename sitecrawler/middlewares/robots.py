"""No request of the crawl's goes out before its origin's robots.txt is known."""

from scrapy import Request

from sitecrawler.crawl import attempts
from sitecrawler.crawl.component import Component, SettledError
from sitecrawler.crawl.run import ENTRY
from sitecrawler.policy.retry import Failure
from sitecrawler.reasons import Reason


class RobotsMiddleware(Component):
    async def process_request(self, request: Request) -> None:
        run, entry = self.run, request.meta.get(ENTRY)
        if entry is None or not run.config.obey_robots:
            return
        if "sitemap" in entry.facts and request.url not in run.gate.scope:
            return
        if not (await run.robots.rules_for(request.url)).allows(request.url):
            await attempts.conclude(
                run, entry, Failure(Reason.ROBOTS, "robots.txt forbids it", False)
            )
            raise SettledError
