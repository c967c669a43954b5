"""Conditional requests. Only a refresh has it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.core.lookup import crawl_of
from sitecrawler.features.refresh.validation import Validation


class ValidationMiddleware:
    def __init__(self, validation: Validation) -> None:
        self._validation = validation

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).plugins.get("refresh").validation)

    def process_request(self, request: Request) -> None:
        self._validation.ask(request)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        return self._validation.answer(request, response)
