"""Counts the earlier pages that a refresh has lost, in whatever way the site took them away."""

import re
from collections import Counter
from functools import cached_property
from urllib.parse import unquote

from sitecrawler.features.blocks.withheld import WITHHELD, Withheld, led_away
from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.compare import Version
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.facts import facts_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import BLOCKED, READ, Outcome

_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\ua4cf]|[^\W\d_]+")
_LEAST_LOST = 10  # words
_MOST_GAINED = 50
_LEAST_PAGES = 5
_MOST_WALLS = 5000
_SHUT_OUT = (Reason.ROBOTS, Reason.SIGN_IN, Reason.NOT_HTML, Reason.REDIRECTED)


class OwnText:
    """Compares the text that is a page's own, and not on most of the earlier crawl's pages."""

    def __init__(self, earlier: StoredCrawl) -> None:
        self._earlier = earlier

    def words_in_place(self, old: Version, new: Version) -> str | None:
        """If a page has lost most of its words, return the first of those that it has gained."""
        was, now = self._words(old), self._words(new)
        lost = (Counter(was) - Counter(now)).total()
        if lost < _LEAST_LOST or 2 * lost <= len(was):
            return None
        known = {*was, *_WORD.findall(unquote(new.url).lower())}
        return " ".join([word for word in dict.fromkeys(now) if word not in known][:_MOST_GAINED])

    def _words(self, version: Version) -> list[str]:
        page = version.regions
        lines = (line for line in page.layout.lines if line.text not in self._boilerplate)
        own = (line.text for line in lines if not (page.is_beside(line) or page.list_around(line)))
        return _WORD.findall(" ".join(own).lower())

    @cached_property
    def _boilerplate(self) -> set[str]:
        pages = list(filter(None, map(self._earlier.version, self._earlier.sample)))
        uses = Counter(text for each in pages for text in {x.text for x in each.regions.lines})
        return {text for text, count in uses.items() if 2 * count > len(pages)}


class Losses:
    """Takes the rows of a refresh's diff. Pages that only an older crawl had do not count."""

    def __init__(self, earlier: StoredCrawl, own: StoredCrawl) -> None:
        self._earlier, self._own = earlier, own
        self._gone = 0
        self._targets: set[str] = set()
        self._gains: dict[str, list[str]] = {}  # by URL
        self.compared = 0

    def add(self, row: PageChange) -> None:
        was = self._earlier.find(row.url)
        if not (was and self._earlier.is_row(was)):
            return
        self.compared += 1
        now = self._own.find(row.url)
        if row.change is Change.MOVED:
            self._gone += row.new_url in self._targets
            self._targets.add(row.new_url)
        elif row.change is Change.REMOVED:
            self._gone += 1
        elif now and row.change is Change.UNCHECKED and now.group != BLOCKED:
            has_responded = now.outcome in READ or now.outcome is Outcome.BROKEN
            is_unwanted = "document" in was.facts and now.reason is Reason.NOT_HTML
            self._gone += (has_responded or now.reason in _SHUT_OUT) and not is_unwanted
        elif now and "lost_text" in now.facts:
            self._gains[row.url] = facts_of(now)["lost_text"].split()

    @property
    def gone(self) -> int:
        return self._gone + len(self.emptied)

    @property
    def emptied(self) -> list[str]:
        """The URLs of pages that have lost their text, and have only the others' words instead."""
        pages = Counter(word for words in self._gains.values() for word in words)
        shared = {word for word, count in pages.items() if 2 * count > len(self._gains)}
        gains = self._gains.items()
        urls = [url for url, words in gains if 2 * len(shared.intersection(words)) >= len(words)]
        return urls if len(urls) >= _LEAST_PAGES else []


def walls_in(own: StoredCrawl, earlier: StoredCrawl) -> Withheld:
    """Find the pages that answer for two or more URLs which each had a page of their own."""
    counts, examples = Counter[str](), dict[str, str]()
    for page_id, entry in led_away(own.archive):
        if entry.id in earlier.unchecked or earlier.is_row(earlier.find(entry.url)):
            counts[page_id] += 1
            examples[page_id] = min(entry.url, examples.get(page_id, entry.url))
    walls, known = {}, earlier.notes.get(WITHHELD, {})
    for page_id, count in counts.most_common(_MOST_WALLS):
        # The URL that has the wall's row may be one of the two.
        page = own.archive.entry(page_id)
        if page and (count > 1 or "lost_text" in page.facts or page_id in known):
            walls[page_id] = count, examples[page_id], page.url
    return walls
