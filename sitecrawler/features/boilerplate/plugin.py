"""Holds the pages of a template that is not known yet, and releases them without boilerplate."""

import math
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.holds import STILL_HELD, HeldRow, Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.boilerplate.earlier import EarlierCuts
from sitecrawler.features.boilerplate.facts import facts_of
from sitecrawler.features.boilerplate.samples import Samples
from sitecrawler.features.boilerplate.task import (
    READING,
    Reading,
    reading_of,
    written_both_ways,
)
from sitecrawler.items import Page
from sitecrawler.ledger import plain, results
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import pack_held, unpack_items
from sitecrawler.ledger.protocols import Notes
from sitecrawler.net.failures import ends_the_run
from sitecrawler.page.content.learning import is_front_page
from sitecrawler.page.content.samples import Sample
from sitecrawler.page.job import PageTask, from_content
from sitecrawler.utils.log import logger

# Held pages are overdue once no page has come for this many seconds, and for this many turns.
_STALL, _MISSED_TURNS = 10, 3


class BoilerplatePlugin(Plugin):
    """Decides what each page's content is without, and notes which selectors have matched."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._parser, self._ledger, fields = crawl.parser, crawl.ledger, crawl.arguments.fields
        self._column = fields.content if fields.content in ("text", "markdown") else ""
        self._cuts = bool(self._column or crawl.arguments.get("markdown_dir"))
        self._unmatched = set(fields.rules.selectors)
        self._samples = Samples(crawl)
        self._earlier: EarlierCuts | None = None
        self._stalled_at = math.inf

    async def open(self, notes: Notes) -> None:
        earlier: Notes = {}
        if refresh := self.crawl.plugins.get("refresh"):
            rules = self.crawl.arguments.fields.rules
            self._earlier = EarlierCuts(refresh.earlier, self._parser, rules, self._column)
            earlier = refresh.earlier.notes
        self._samples.restore(notes, earlier)

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {READING: partial(from_content, reading_of)}

    async def on_links(self, visit: Visit) -> None:
        """Note what the page's content is without, which the plug-ins after this one go by."""
        entry, page, facts = visit.entry, visit.page, facts_of(visit.entry)
        if not page:
            return
        entry.forget("sample", "to_cut")
        reading = page.results.get(READING) or await self._of_unparsed(page) or Reading()
        await self._note_matches(reading.matched)
        if not self._cuts:
            return
        facts["template"], facts["boilerplate"] = reading.template, list(reading.cut)
        if reading.sample:
            visit.held_facts["sample"] = reading.sample
            if is_front_page(entry):
                await self._samples.note_front_page(entry, reading.sample)
        elif self._earlier and self._earlier.new_among(entry, reading.cut):
            visit.held_facts["sample"] = Sample(0, [])  # it waits only for its cut to be checked

    async def before_hold(self, visit: Visit) -> None:
        if not visit.page:
            return
        spacing = self.crawl.pacer.host(visit.entry.url).pace.spacing
        self._stalled_at = time.time() + _STALL + _MISSED_TURNS * spacing
        if "sample" in visit.held_facts:
            visit.holds.add(Hold.CONTENT)
            self._samples.add(visit.entry)

    async def before_lease(self) -> bool:
        await self._samples.judge_grown()
        if time.time() > self._stalled_at:
            self._stalled_at = math.inf
            await self._samples.judge_overdue(time.time())
        return False

    async def before_release(self, before: float) -> bool:
        await self._samples.judge_overdue(before)
        return False

    async def on_release(self, row: HeldRow) -> results.Result | None:
        facts = facts_of(row.entry)
        if "sample" in facts:
            return STILL_HELD
        try:
            await self._cut(row, facts.pop("to_cut", None))
        except BaseException as error:  # a native library's panic is no Exception
            if ends_the_run(error):
                raise
            logger.warning("%s keeps the site's boilerplate: %r", row.entry.url, error)
        return None

    async def _cut(self, row: HeldRow, keys: list[int] | None) -> None:
        """Put the page's final content wherever its items have the content that they were given."""
        entry, earlier = row.entry, self._earlier
        if keys and earlier:
            keys = await earlier.steadied(entry, keys)
        if keys is None or keys == entry.facts["boilerplate"]:
            return
        outline, items = unpack_items(row.content.item, held=True)
        if self._column or earlier:
            base, html = unpack_html(row.content.html)
            reader = partial(written_both_ways, self._column or "markdown", keys)
            draft, final = await self._parser.read_content(
                html, base, entry.facts["boilerplate"], reader
            )
            if earlier:
                await earlier.restate_change(entry, items, draft, final)
            stored = _replaced(plain.encode(items), draft, final)
            row.content = row.content._replace(item=pack_held(outline, stored))
        entry.facts["boilerplate"] = keys

    async def _of_unparsed(self, page: Page) -> Reading | None:
        """Return the reading of a page that has not changed, and so was not parsed."""
        if not (page.stored_row and self._earlier):
            return None
        was, document = self._earlier.reading_of(page.entry), page.document
        is_known = was and (not was.template or self._samples.is_known(page.entry, was.template))
        if is_known and not self._unmatched:
            return was
        cut = was.cut if was else ()
        reading = await self._parser.read_content(document.html, document.base, cut, reading_of)
        return reading._replace(sample=None) if is_known else reading

    async def _note_matches(self, names: Iterable[str]) -> None:
        for name in self._unmatched.intersection(names):
            self._unmatched.discard(name)
            await self._ledger.note("matched " + name, True)


def _replaced(value: Any, old: str, new: str) -> Any:
    """Return plain data in which each text that equals `old` is `new`."""
    if isinstance(value, list):
        return [_replaced(each, old, new) for each in value]
    if isinstance(value, dict):
        return {name: _replaced(each, old, new) for name, each in value.items()}
    return new if value == old else value
