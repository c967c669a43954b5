"""What a check's successful answer holds: a page's anchors, or a stylesheet's references."""

import asyncio
from contextlib import suppress
from functools import partial

from scrapy.http import Response

from sitecrawler.core.parser import PageParser
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.references import is_indexable
from sitecrawler.features.checks.requests import MOST_READ
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.references import Need, References
from sitecrawler.net.meta import SHORT
from sitecrawler.page.media import HTML_TYPES, is_html, media_type, opens_as_a_page
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.references import stylesheet_references
from sitecrawler.utils.headers import declared_in, header


def claims_to_be_a_page(response: Response) -> bool:
    return media_type(header(response.headers, "Content-Type")) in HTML_TYPES


async def read_answer(entry: Entry, response: Response, extractor: PageParser) -> References | None:
    facts, body = facts_of(entry), response.body
    content_type = header(response.headers, "Content-Type")
    facts["detail"] = media_type(content_type) or "no Content-Type"
    is_whole = len(body) <= MOST_READ and SHORT not in response.flags
    # Browsers go by a picture's bytes, whatever type it claims.
    if is_html(content_type, body) and opens_as_a_page(body):
        facts["is_page"] = True
    if facts["need"] == Need.RULES and "is_page" not in facts:
        if not is_whole:
            facts["detail"] += ", of which only a part was read"
        return await asyncio.to_thread(
            stylesheet_references, body[:MOST_READ], entry.url, content_type
        )
    if facts["need"] < Need.PAGE or not is_html(content_type, body):
        return None
    facts["is_page"] = True
    with suppress(TooNestedError):
        task = partial(is_indexable, declared_in(response.headers))
        parsed = await extractor.page(entry, response, indexable=task)
        page = parsed.document
        if not parsed.results["indexable"]:
            facts["noindex"] = True
        if is_whole and not page.has_scripts:
            facts["has_all_anchors"] = True
        return page.references and References([], page.references.anchors)
    return None
