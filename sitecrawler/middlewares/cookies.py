"""Cookies that survive a resume."""

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitecrawler.engine.parts import Component
from sitecrawler.frontier.frontier import Run


class CookiesMiddleware(Component):
    def __init__(self, run: Run) -> None:
        if not run.crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        super().__init__(run)

    def process_request(self, request: Request) -> None:
        self.run.cookies.add_to(request)

    async def process_response(self, request: Request, response: Response) -> Response:
        await self.run.cookies.take_from(request, response)
        return response
