"""Turns a PDF response into an HTML response."""

from scrapy.http import HtmlResponse

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.reader import is_for_parse
from sitecrawler.core.visit import Visit
from sitecrawler.features.documents.pdf import (
    LockedError,
    TooLongError,
    UnreadableError,
    pdf_as_html,
)
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.meta import DOCUMENT, OR_PDF
from sitecrawler.net.retry import Failure
from sitecrawler.page.media import PDF, is_pdf
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.utils.headers import header


class DocumentsPlugin(Plugin):
    """Replaces a PDF with a page that has its text."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        crawl.exchange.requests.link_meta[OR_PDF] = True

    async def on_response(self, visit: Visit) -> Failure | None:
        entry, response, body = visit.entry, visit.response, visit.response.body
        if visit.is_page or not is_for_parse(entry, response):
            return None
        if not is_pdf(header(response.headers, "Content-Type"), body):
            return None
        entry.facts["status"], pool = response.status, self.crawl.pool
        try:  # in another process, since a hostile file may crash or hang the reader
            html = await pool.run_apart(len(body), pdf_as_html, body, self.crawl.config.max_size)
        except LockedError as error:
            return Failure(Reason.LOCKED_DOCUMENT, str(error), False)
        except TooLongError as error:
            return Failure(Reason.TOO_LARGE, str(error), False)
        except (UnreadableError, TooNestedError) as error:
            return Failure(Reason.BROKEN_DOCUMENT, str(error), False)
        entry.facts["document"] = len(body)
        headers = response.headers.copy()
        headers["Content-Type"] = PDF
        visit.is_page = True
        visit.download = response.replace(
            cls=HtmlResponse,
            body=html.encode(),
            encoding="utf-8",
            headers=headers,
            flags=[*response.flags, DOCUMENT],
        )
        return None
