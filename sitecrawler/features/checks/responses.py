"""Reads a check's successful response for a page's anchors, or for a file's references."""

import asyncio
from contextlib import suppress
from functools import partial

from scrapy.http import Response

from sitecrawler.core.parser import PageParser
from sitecrawler.features.checks.facts import facts_of
from sitecrawler.features.checks.references import is_indexable
from sitecrawler.features.checks.requests import MAX_BODY
from sitecrawler.ledger.records import Entry
from sitecrawler.ledger.references import Kind, Need, References
from sitecrawler.net.meta import SHORT
from sitecrawler.page.media import HTML_TYPES, is_html, media_type, opens_as_a_page
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.references import script_references, stylesheet_references
from sitecrawler.page.scripts import ImportMap
from sitecrawler.utils.headers import declared_in, header


def claims_to_be_a_page(response: Response) -> bool:
    return media_type(header(response.headers, "Content-Type")) in HTML_TYPES


async def read_response(
    entry: Entry, response: Response, parser: PageParser, import_map: ImportMap
) -> References | None:
    """Record what the response is in the entry's facts, and return any anchors or references."""
    facts, body = facts_of(entry), response.body
    content_type = header(response.headers, "Content-Type")
    facts["detail"] = media_type(content_type) or "no Content-Type"
    is_whole = len(body) <= MAX_BODY and SHORT not in response.flags
    # Browsers go by an image's bytes, whatever type it claims.
    if is_html(content_type, body) and opens_as_a_page(body):
        facts["is_page"] = True
    if facts["need"] == Need.RULES and "is_page" not in facts:
        if not is_whole:
            facts["detail"] += ", of which only a part was read"
        if Kind(facts["use"]).is_script:
            return await asyncio.to_thread(
                script_references, body[:MAX_BODY], entry.url, import_map
            )
        return await asyncio.to_thread(
            stylesheet_references, body[:MAX_BODY], entry.url, content_type
        )
    if facts["need"] < Need.PAGE or not is_html(content_type, body):
        return None
    facts["is_page"] = True
    with suppress(TooNestedError):
        task = partial(is_indexable, declared_in(response.headers))
        parsed = await parser.page(entry, response, indexable=task)
        page = parsed.document
        if not parsed.results["indexable"]:
            facts["noindex"] = True
        if is_whole and not page.has_scripts:
            facts["has_all_anchors"] = True
        return page.references and References([], page.references.anchors)
    return None
