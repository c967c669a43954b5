"""Requests that the trap learner makes to test itself. Their answers are no pages of the crawl."""

from scrapy import Request
from scrapy.http import Response

from sitecrawler.crawl.failures import StoppingError
from sitecrawler.crawl.run import Run
from sitecrawler.errors import CrawlError
from sitecrawler.log import logger
from sitecrawler.parsing.document import Document, parse_document


def content_type_of(response: Response) -> str:
    return (response.headers.get("Content-Type") or b"").decode("latin-1").strip()


async def fetch_aside(run: Run, url: str, purpose: str) -> tuple[int, Document | None]:
    """The status, which is 0 after any failure, and the page if there was one."""
    logger.info("Fetching %s %s", url, purpose)
    request = Request(url, meta={"verbatim_url": True, "html_only": True, "dont_cache": True})
    try:
        response = await run.crawler.engine.download_async(request)
        if response.status != 200:
            return response.status, None
        return 200, parse_document(
            response.body, url, content_type_of(response), run.config.max_nesting
        )
    except (StoppingError, CrawlError):
        raise
    except Exception:
        return 0, None
