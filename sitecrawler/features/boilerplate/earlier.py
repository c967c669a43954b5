"""Keeps a refresh from flickering: what a page kept of its text before, it keeps again."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from itemadapter import ItemAdapter

from sitecrawler.core.parser import PageParser
from sitecrawler.features.boilerplate.facts import facts_of
from sitecrawler.features.boilerplate.task import Reading
from sitecrawler.features.diff.changes import Change
from sitecrawler.features.diff.compare import Difference
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.ledger.records import Entry
from sitecrawler.page.content import MainContent
from sitecrawler.page.content_rules import ContentRules


class EarlierCuts:
    """What the earlier crawl cut from each page. `column` is this crawl's form of content."""

    def __init__(
        self, earlier: StoredCrawl, parser: PageParser, rules: ContentRules, column: str
    ) -> None:
        self._earlier, self._parser = earlier, parser
        self._column = column
        self._has_same_rules = ContentRules.of(earlier.notes["identity"]) == rules
        self._had_column = earlier.notes["identity"].get("content") == column

    def reading_of(self, entry: Entry) -> Reading | None:
        was = self._earlier.archive.entry(entry.id) if self._has_same_rules else None
        if was and "template" in (facts := facts_of(was)):
            return Reading(facts["template"], facts["boilerplate"])
        return None

    def new_among(self, entry: Entry, keys: Sequence[int]) -> set[int]:
        """Return those of the keys that were not cut from the page, if it was crawled before."""
        was = self.reading_of(entry) if keys else None
        return set(keys).difference(was.cut) if was else set()

    async def steadied(self, entry: Entry, keys: list[int]) -> list[int]:
        """Return the keys without those of texts that the page had before, and kept."""
        new = self.new_among(entry, keys)
        if not (new and (old := self._earlier.version(entry))):
            return keys
        kept = await self._parser.read_content(old.html, old.base, new, attrgetter("boilerplate"))
        return [key for key in keys if key not in kept]

    async def restate_change(self, entry: Entry, items: list[Any], draft: str, final: str) -> None:
        """Correct the page's `change`, which was judged by its content before the cut."""
        facts, before = facts_of(entry), await self._content_of(entry)
        if before == final and facts.get("difference", [[]])[0] == ["content"]:
            change = Change.UNCHANGED
            del facts["difference"]
        elif before == draft != final and facts.get("change") == Change.UNCHANGED:
            change = Change.CHANGED
            facts["difference"] = list(Difference.of(["content"], draft, final))
        else:
            return
        facts["change"] = change.value
        for item in map(ItemAdapter, items):
            if item.get("change") in (Change.CHANGED, Change.UNCHANGED):
                item["change"] = change.value

    async def _content_of(self, entry: Entry) -> str | None:
        """Return the content that the earlier crawl wrote for the page, in a column or a file."""
        was = self._earlier.archive.entry(entry.id)
        if was and self._had_column:
            return self._earlier.row(was).get("content")
        had_file = was and not self._column and "checksum" in was.facts
        if not (was and had_file and (old := self._earlier.version(was))):
            return None
        reader = partial(MainContent.written, form="markdown")
        cut = was.facts.get("boilerplate", ())
        return await self._parser.read_content(old.html, old.base, cut, reader)
