"""Requests that the trap learner makes to test itself. Their answers are no pages of the crawl."""

from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.extract.document import Document, parse_document
from sitecrawler.extract.links import resolve
from sitecrawler.fetch.failures import StoppingError
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.errors import CrawlError
from sitecrawler.policy.urls import escape_bytes
from sitecrawler.utils.log import logger


class Answer(NamedTuple):
    status: int  # 0 after any failure
    page: Document | None = None
    location: str = ""


def content_type_of(response: Response) -> str:
    return (response.headers.get("Content-Type") or b"").decode("latin-1").strip()


async def probe(run: Run, url: str, purpose: str) -> Answer:
    logger.info("Fetching %s %s", url, purpose)
    request = Request(url, meta={"verbatim_url": True, "html_only": True, "dont_cache": True})
    try:
        response = await run.crawler.engine.download_async(request)
        if response.status != 200:
            location = resolve(url, escape_bytes(response.headers.get("Location") or b""))
            return Answer(response.status, location=location or "")
        content_type, max_nesting = content_type_of(response), run.config.max_nesting
        return Answer(200, parse_document(response.body, url, content_type, max_nesting))
    except (StoppingError, CrawlError):
        raise
    except Exception:
        return Answer(0)
