"""An answer that is a PDF becomes one that is a page."""

from scrapy.http import HtmlResponse, Response

from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.net.retry import Failure
from sitecrawler.page.document import TooNestedError
from sitecrawler.page.media import PDF
from sitecrawler.page.pdf import LockedError, TooLongError, UnreadableError, pdf_as_html
from sitecrawler.page.pool import Pool


class Documents:
    def __init__(self, pool: Pool, max_size: int) -> None:
        self._pool = pool
        self._max_size = max_size

    async def as_page(self, entry: Entry, response: Response) -> Response | Failure:
        """It is read in another process, since a hostile file may crash or hang the reader."""
        body = response.body
        try:
            html = await self._pool.run_apart(len(body), pdf_as_html, body, self._max_size)
        except LockedError as error:
            return Failure(Reason.LOCKED_DOCUMENT, str(error), False)
        except TooLongError as error:
            return Failure(Reason.TOO_LARGE, str(error), False)
        except (UnreadableError, TooNestedError) as error:
            return Failure(Reason.BROKEN_DOCUMENT, str(error), False)
        entry.facts["document"] = len(body)
        headers = response.headers.copy()
        headers["Content-Type"] = PDF
        return response.replace(
            cls=HtmlResponse,
            body=html.encode(),
            encoding="utf-8",
            headers=headers,
            flags=[*response.flags, DOCUMENT],
        )
