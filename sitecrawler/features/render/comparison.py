"""Compares a rendered page with the served one, to find what its scripts added."""

import re
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.render.markup import Markup, new_runs
from sitecrawler.features.render.resources import Resource
from sitecrawler.features.render.templates import Sample
from sitecrawler.items import Page
from sitecrawler.page.clocks import without_clocks
from sitecrawler.page.document import Document
from sitecrawler.utils.urls import is_http

_TOKEN = re.compile(r"(?=[\w.-]*\d)[\w.-]{8,}")


class Comparison:
    """Finds the text, links, images and user's fields that rendering changed."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._parser = crawl.parser
        self._scope = crawl.arguments.scope
        self._fields = crawl.arguments.fields

    def sample(self, served: Document, markup: Markup, page: Page, rendered: Markup) -> Sample:
        now, found = time.time(), self._urls_in(page.document)
        runs = (without_clocks([run], now)[0] for run in new_runs(markup, rendered))
        added = {*filter(None, runs), *(found - self._urls_in(served) - {page.entry.url})}
        everything = {*(without_clocks([run], now)[0] for run in rendered.runs), *found}
        if (description := page.document.description) not in ("", served.description):
            added.add(description)
            everything.add(description)
        return Sample(page.entry.url, frozenset(added), frozenset(everything), markup.is_thin)

    async def user_fields_differ(self, served: Document, rendered: Document) -> bool:
        """Return True if a field that the user asked for differs, even if only by boilerplate."""
        if served.next_url != rendered.next_url:
            return True
        if not (self._fields.metadata or self._fields.xpaths):
            return False
        (stated, before), (now_stated, after) = await self._read(served), await self._read(rendered)
        return stated != now_stated or any(
            (before[name] or "").split() != (after[name] or "").split()
            for name in before.keys() & after.keys()
        )

    async def _read(self, page: Document) -> tuple[dict[str, Any], dict[str, str | None]]:
        return await self._parser.read(page.html, partial(self._fields.in_markup, base=page.base))

    def _urls_in(self, document: Document) -> set[str]:
        pictures = ("http://" + key for key in document.pictures.keys() - document.beacons)
        urls = (*document.links, *(each for each in pictures if "/" in each[7:]))
        return {url for url in urls if is_http(url) and url in self._scope}


def with_requests(sample: Sample, requests: Iterable[Resource], served: Document) -> Sample:
    """Count a page's requests for data among what its scripts have added.

    If they differ between the pages of a template, any page may get content of its own, even if the
    samples got none. A token that the page does not have is taken to be random.
    """

    def unless_random(token: re.Match[str]) -> str:
        return token[0] * (token[0] in served.html or token[0] in sample.url)

    keys = set()
    for method, url, body in (each.poll_key for each in requests):
        path, _, query = url.partition("?")
        values = _TOKEN.sub(unless_random, f"{query} {body.decode(errors='replace')}")
        keys.add(f"{method} {path}?{values}")
    return sample._replace(added=sample.added | keys, rendered=sample.rendered | keys)
