"""A rendered page beside the one that was served: what its scripts have added."""

import time

from sitecrawler.config.scope import Scope
from sitecrawler.features.render.scripts import Markup, new_runs
from sitecrawler.features.render.templates import Sample
from sitecrawler.items import Page
from sitecrawler.page.clocks import without_clocks
from sitecrawler.page.document import Document
from sitecrawler.page.fields import FieldSet
from sitecrawler.utils.urls import is_http


class Comparison:
    def __init__(self, scope: Scope, fields: FieldSet) -> None:
        self._scope = scope
        self._fields = fields

    def sample(self, served: Document, markup: Markup, page: Page, shown: Markup) -> Sample:
        now, found = time.time(), self._places(page.document)
        runs = (without_clocks([run], now)[0] for run in new_runs(markup, shown))
        added = {*filter(None, runs), *(found - self._places(served) - {page.entry.url})}
        everything = {*(without_clocks([run], now)[0] for run in shown.runs), *found}
        if (description := page.document.description) not in ("", served.description):
            added.add(description)
            everything.add(description)
        return Sample(page.entry.url, frozenset(added), frozenset(everything), markup.is_thin)

    def differ_for_the_user(self, served: Document, rendered: Document) -> bool:
        """In the columns that the user asks for, even if they are the same on every page."""
        if served.next_url != rendered.next_url:
            return True
        stated = [self._fields.stated(each.html, each.base, {}) for each in (served, rendered)]
        if stated[0] != stated[1]:
            return True
        try:
            before, after = (self._fields.selected(each.html) for each in (served, rendered))
        except ValueError:  # the row's own extraction reports it
            return False
        return any((before[name] or "").split() != (after[name] or "").split() for name in before)

    def _places(self, document: Document) -> set[str]:
        pictures = ("http://" + key for key in document.pictures.keys() - document.beacons)
        urls = (*document.links, *(each for each in pictures if "/" in each[7:]))
        return {url for url in urls if is_http(url) and url in self._scope}
