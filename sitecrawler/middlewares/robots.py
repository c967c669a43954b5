"""No request of the crawl's goes out before its origin's robots.txt is known."""

from scrapy import Request

from sitecrawler.engine.parts import Component, SettledError
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import ENTRY
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.retry import Failure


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
