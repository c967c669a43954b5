"""What the report can tell of any URL: its status, the way to it and what links to it."""

import weakref
from array import array
from collections.abc import Iterable
from typing import Any

from sitecrawler.ledger.link_resolution import own_hops
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Purpose, total
from sitecrawler.output.counts import as_shown
from sitecrawler.output.report.listing import Packer
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.text import printable
from sitecrawler.utils.url_keys import url_id

MOST_URLS = 300_000
_SOURCES_IN_ALL = 2_000_000
_FEWEST_SOURCES = 20
_LONGEST_TEXT = 300
_MOST_TEXTS = 10  # of one page's links to one URL
_NOT_FETCHED = (*PENDING, Outcome.SKIPPED)
_IN_WORDS = {
    "page": "A page of the site",
    "variant": "Another view of a page, or a tool",
    "duplicate": "A copy of another page",
    "redirect": "It redirects",
    "broken": "It gave no page",
    "dead": "It failed every attempt",
    "skipped": "Left out",
    "queued": "Still to fetch",
    "sitemap": "A sitemap",
    "checked": "It answered when it was checked",
    "unverified": "It could not be verified",
}


class Lookup:
    """The data behind the report's search box, with one record for each URL."""

    def __init__(self, archive: Archive, is_capped: bool) -> None:
        self._is_capped = is_capped
        self._places: dict[str, int] = {}
        self._records: list[list[Any]] = []  # URL, title, status, state, referrer, target's id
        self._states: dict[str, int] = {}
        # The texts of the links to failing URLs, by the places of the target and the source.
        self._texts = Scratch()
        weakref.finalize(self, self._texts.close)
        self.left_off = 0
        fetched = [outcome for outcome in Outcome if outcome not in _NOT_FETCHED]
        for outcomes in (fetched, _NOT_FETCHED):
            for entry in archive.entries(outcomes):
                self._add(entry)
        self._sources: list[array[int] | None] = [None] * len(self._records)
        self._counts = array("i", [0]) * len(self._records)
        self._with_texts = array("i", [0]) * len(self._records)  # how many sources have texts
        urls = min(total(archive.tally(), *Outcome), MOST_URLS)
        self.most_sources = max(_FEWEST_SOURCES, _SOURCES_IN_ALL // max(urls, 1))

    def name(self, url: str, title: str) -> None:
        if (place := self._places.get(url_id(url))) is not None:
            self._records[place][1] = printable(title[:_LONGEST_TEXT])

    def link(self, source: str, target_ids: Iterable[str]) -> None:
        if (own := self._places.get(url_id(source))) is None:
            return
        for place in set(map(self._places.get, target_ids)):
            if place is not None and place != own:
                self._counts[place] += 1
                if self._counts[place] <= self.most_sources:
                    sources = self._sources[place] = self._sources[place] or array("i")
                    sources.append(own)

    def add_text(self, url: str, source: str, text: str) -> None:
        """Keep the text of a link whose URL fails, to show beside the page that has it."""
        place, own = (self._places.get(url_id(each)) for each in (url, source))
        if place is None or own is None or not text:
            return
        if self._with_texts[place] <= self.most_sources:
            texts = self._texts.get(key := f"{place} {own}", [])
            self._with_texts[place] += not texts
            if (text := printable(text)) not in texts and len(texts) < _MOST_TEXTS:
                self._texts[key] = [*texts, text]

    def packed(self) -> str:
        """Pack the list of states, and then a line for each URL. Lines refer to others by index."""
        packer = Packer()
        packer.add(list(self._states))
        for place, (*own, referrer, target) in enumerate(self._records):
            others = self._places.get(url_id(referrer)), self._places.get(target)
            sources = list(self._sources[place] or ())
            with_texts = sources if self._with_texts[place] else []
            texts = [self._texts.get(f"{place} {source}", []) for source in with_texts]
            packer.add([*own, *others, self._counts[place], sources, texts])
        return packer.text()

    def _add(self, entry: Entry) -> None:
        outcome, reason = as_shown(entry.outcome, entry.reason, self._is_capped)
        key = url_id(entry.url)
        key = entry.id if entry.reason is Reason.INVALID_URL else key
        if (
            outcome not in _IN_WORDS
            or entry.purpose is Purpose.REQUEST
            or (entry.is_guess and reason)
        ):
            return
        if key in self._places:
            return
        if len(self._records) >= MOST_URLS:
            self.left_off += 1
            return
        hops = own_hops(entry) if entry.reason else []
        state = _IN_WORDS["redirect" if hops and outcome == "checked" else outcome]
        if reason not in ("", Reason.HTTP_ERROR) and outcome not in (
            "redirect",
            "checked",
            "duplicate",
        ):
            state += f": {Reason(reason).meaning}"
        # The referrer of a redirect's target links to the redirect, and not to the target.
        led_here = entry.facts.get("hops", [])[: -len(own_hops(entry)) or None]
        referrer = led_here[-1]["url"] if led_here else entry.referrer
        target = url_id(hops[-1]["to"]) if hops else entry.facts.get("original", "")
        target *= outcome != "page"
        self._places[key] = len(self._records)
        state_place = self._states.setdefault(state, len(self._states))
        url, status = printable(entry.url), entry.facts.get("status")
        self._records.append([url, "", status, state_place, referrer, target])
