"""Turns a document's response into an HTML response."""

import re

from scrapy.http import HtmlResponse

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.reader import is_for_parse
from sitecrawler.core.visit import Visit
from sitecrawler.features.documents.convert import File, as_html
from sitecrawler.features.documents.office import MARKUP_FACTOR
from sitecrawler.features.documents.pages import LockedError, TooLongError, UnreadableError
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.meta import DOCUMENT, OR_DOCUMENTS, SHORT, type_and_name
from sitecrawler.net.retry import Failure
from sitecrawler.page.file_types import KIND_OF, OFFICE_KINDS, document_type
from sitecrawler.page.media import PLAIN_TEXT, converted_type
from sitecrawler.page.nesting import TooNestedError

_URL_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*https?://\S+\s*", re.IGNORECASE)
_CUT_OFF = Failure(Reason.CUT_OFF, "the file ended before its Content-Length", transient=True)


class DocumentsPlugin(Plugin):
    """Replaces a document with a page that has its text."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._kinds = tuple(crawl.arguments.get("documents").split(","))
        crawl.exchange.requests.link_meta[OR_DOCUMENTS] = self._kinds

    async def on_response(self, visit: Visit) -> Failure | None:
        entry, response, body = visit.entry, visit.response, visit.response.body
        if (
            DOCUMENT in response.flags
        ):  # a refresh has it from a crawl that may have read more kinds
            media = converted_type(response.text)
            entry.facts["status"] = response.status
            return None if KIND_OF[media] in self._kinds else Failure(Reason.NOT_HTML, media, False)
        if visit.is_page or not is_for_parse(entry, response):
            return None
        content_type, name = type_and_name(entry.url, response.headers)
        media = document_type(content_type, name, body)
        if KIND_OF.get(media) not in self._kinds:
            return None
        if media == PLAIN_TEXT and entry.may_list_urls and _is_a_sitemap(body):
            return None
        entry.facts["status"] = response.status
        html = await self._convert(File(body, media, name, entry.url, content_type))
        if isinstance(html, Failure):
            is_cut_off = html.reason is Reason.BROKEN_DOCUMENT and SHORT in response.flags
            return _CUT_OFF if is_cut_off else html
        entry.facts["document"] = len(body)
        headers = response.headers.copy()
        headers["Content-Type"] = media
        visit.is_page = True
        visit.download = response.replace(
            cls=HtmlResponse,
            body=html.encode(),
            encoding="utf-8",
            headers=headers,
            flags=[*response.flags, DOCUMENT],
        )
        return None

    async def _convert(self, file: File) -> str | Failure:
        """Convert the file in another process, since a hostile one may crash or hang its reader."""
        size = len(file.body) * (MARKUP_FACTOR if KIND_OF[file.media] in OFFICE_KINDS else 1)
        try:
            return await self.crawl.pool.run_apart(size, as_html, file, self.crawl.config.max_size)
        except LockedError as error:
            return Failure(Reason.LOCKED_DOCUMENT, str(error), False)
        except TooLongError as error:
            return Failure(Reason.TOO_LARGE, str(error), False)
        except (UnreadableError, TooNestedError) as error:
            return Failure(Reason.BROKEN_DOCUMENT, str(error), False)


def _is_a_sitemap(text: bytes) -> bool:
    """Return whether at least half of the first lines, apart from comments, are URLs."""
    lines = [line for line in text[:10_000].splitlines() if line.strip()[:1] not in b"#"]
    return 0 < len(lines) <= 2 * sum(bool(_URL_LINE.fullmatch(line)) for line in lines)
