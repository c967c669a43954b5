"""A failed request goes back to the ledger to wait, and so holds no download slot."""

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitecrawler.engine.parts import Component, SettledError
from sitecrawler.fetch.failures import classify, status_failure
from sitecrawler.fetch.pacing import SENT_AT
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import ENTRY
from sitecrawler.model.errors import CrawlError


class RetryMiddleware(Component):
    async def process_response(self, request: Request, response: Response) -> Response:
        entry = request.meta.get(ENTRY)
        if entry is None or 200 <= response.status < 300:
            return response
        failure = status_failure(response.status, self.run.config.retry_statuses)
        await attempts.fail(self.run, entry, failure, request.meta.get(SENT_AT, 0))
        raise SettledError

    async def process_exception(self, request: Request, exception: Exception) -> None:
        entry = request.meta.get(ENTRY)
        if entry is None or isinstance(exception, IgnoreRequest | CrawlError):
            return
        failure = classify(exception, self.run.pacer.host(request.url).has_answered)
        await attempts.fail(self.run, entry, failure, request.meta.get(SENT_AT, 0))
        raise SettledError
