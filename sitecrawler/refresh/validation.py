"""Asks whether a page has changed, and puts the stored page in the place of a 304."""

from typing import NamedTuple

from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response

from sitecrawler.changes.crawls import StoredCrawl
from sitecrawler.config.arguments import Arguments
from sitecrawler.extract.media import decode, media_type
from sitecrawler.fetch.meta import DOCUMENT, LEASE, NOT_MODIFIED, PREFIX
from sitecrawler.model.records import READ, Content, Entry, Purpose
from sitecrawler.store.compression import unpack_html
from sitecrawler.store.stores import store_errors

# In Request.meta, until the page is read.
STORED = PREFIX + "stored"

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_OF_THE_EMPTY_BODY = ("Content-Length", "Content-Encoding", "Transfer-Encoding", "Content-Type")


class Stored(NamedTuple):
    entry: Entry
    content: Content
    base: str = ""
    html: str = ""
    body: bytes = b""


class Validation:
    def __init__(self, earlier: StoredCrawl, arguments: Arguments) -> None:
        self._archive = earlier.archive
        self._reads_pdfs = arguments.reads_pdfs
        # A date says nothing of who is asking, so a guest's page would pass for a member's.
        self._is_same_user = ("credentials" in earlier.notes) == arguments.credentials.are_given

    def ask(self, request: Request) -> None:
        entry: Entry | None = request.meta.get(LEASE)
        is_plain = entry and entry.purpose is Purpose.PAGE and request.method == "GET"
        if not (entry and is_plain and self._is_same_user):
            return
        if any(name in request.headers for name in _CONDITIONS.values()):
            return  # the spider's own, or ours on a request that is sent again
        with store_errors(self._archive.name):
            was = self._archive.entry(entry.id)
            content = self._archive.content(entry.id) if was and self._may_stand(was) else None
        if not (was and content and content.html):
            return
        for name, value in was.facts["validators"].items():
            if name in _CONDITIONS:
                request.headers[_CONDITIONS[name]] = _as_asked(value)
        request.meta.update({STORED: Stored(was, content), "dont_cache": True})

    def answer(self, request: Request, response: Response) -> Response:
        stored: Stored | None = request.meta.get(STORED)
        if stored is None or response.status != 304:
            return response
        facts, (base, html) = stored.entry.facts, unpack_html(stored.content.html)
        headers = Headers({**facts["validators"], **facts.get("headers", {})})
        headers.update(
            {
                name: values
                for name, values in response.headers.items()
                if name.decode("latin-1") not in _OF_THE_EMPTY_BODY
            }
        )
        body, headers["Content-Type"] = _encoded(html, stored.entry)
        request.meta[STORED] = stored._replace(base=base, html=html, body=body)
        flags = [NOT_MODIFIED] + [DOCUMENT] * ("document" in facts)
        return response.replace(
            cls=HtmlResponse,
            status=facts["status"],
            headers=headers,
            body=body,
            flags=flags,
            encoding=None,
        )

    def _may_stand(self, was: Entry) -> bool:
        """What scripts make of a page changes while its HTML stays the same."""
        facts = was.facts
        is_rendered = "rendered" in facts and "as_served" not in facts
        is_unwanted = "document" in facts and not self._reads_pdfs
        return was.outcome in READ and "validators" in facts and not (is_rendered or is_unwanted)


def _as_asked(validator: str) -> str:
    """Apache adds the encoding to an ETag, and then does not know it again."""
    for suffix in ('-gzip"', '-br"'):
        if validator.endswith(suffix):
            return f'{validator}, {validator.removesuffix(suffix)}"'
    return validator


def _encoded(html: str, was: Entry) -> tuple[bytes, str]:
    """The body and its type. It keeps its encoding, since its links' queries are sent in that."""
    declared = was.facts["validators"].get("Content-Type", "text/html")
    if codec := was.facts.get("codec"):
        body = html.encode(codec, "xmlcharrefreplace")
        if decode(body, declared, was.url)[1] == codec:
            return body, declared
    return html.encode(), f"{media_type(declared) or 'text/html'}; charset=utf-8"
