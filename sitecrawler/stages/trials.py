"""Tries the cookies that were put aside on a URL that is refused without them."""

import time
from collections import deque

from sitecrawler.fetch.cookies import Jar
from sitecrawler.frontier.spells import Spells
from sitecrawler.model.records import Entry, Purpose
from sitecrawler.policy.looks import Form, Look
from sitecrawler.policy.spells import Docket

# A site that gives no more pages than these without a choice of language is behind that choice.
_FEW_PAGES = 5
_GATE_STATUSES = ("HTTP 400", "HTTP 401", "HTTP 403", "HTTP 412", "HTTP 451")


class CookieTrials:
    def __init__(self, jar: Jar, spells: Spells) -> None:
        self._jar = jar
        self._spells = spells
        self._stand_ins: deque[Look] = deque(maxlen=4)
        self._admitted_at = 0.0
        self._behind: str | None = None  # the hash of the first page that one of them hid

    async def wants_another_try(self, entry: Entry, look: Look, sent_at: float) -> bool:
        facts = entry.facts
        if entry.purpose is Purpose.SITEMAP or not self._jar.has_any_aside:
            return False
        docket = self._spells.docket_of(entry.url)
        if "cookies_of" in facts:
            if "gated" in facts:
                await self._conclude(entry, look, docket)
            return False
        if not self._is_refusal(look, docket):
            return False
        if sent_at < self._admitted_at:
            return True
        with_preferences = docket.good_pages < _FEW_PAGES and not look.is_page
        # A chain that comes back for its own cookie is given it anyway.
        setters = [url for url in self._jar.worth_a_trial(with_preferences) if url != entry.url]
        if not setters or self._jar.for_url(entry.url, setters) == self._jar.for_url(entry.url):
            return False
        facts["cookies_of"], facts["gated"] = setters, "stand-in" if look.is_page else "refusal"
        if look.is_page:
            self._stand_ins.append(look)
            self._spells.doubt_copies_of(look)
        return True

    async def _conclude(self, entry: Entry, look: Look, docket: Docket) -> None:
        facts = entry.facts
        setters = facts["cookies_of"]
        if self._is_refusal(look, docket):
            if {hop["url"] for hop in facts.get("hops", ())}.isdisjoint(setters):
                self._jar.trial_failed(setters)
                facts["cookies_of"] = []  # or they would change the page that it leads to
        elif look.is_page:
            if facts["gated"] == "stand-in":
                # One page proves nothing: it may be the stand-in in another language.
                self._behind = self._behind or look.content_hash
                if self._behind == look.content_hash:
                    return
            await self._jar.admit(setters, with_preferences=docket.good_pages < _FEW_PAGES)
            self._admitted_at = time.time()

    def _is_refusal(self, look: Look, docket: Docket) -> bool:
        if not look.is_page:
            return look.form is Form.DETOUR or look.label.startswith(_GATE_STATUSES)
        is_known = any(map(look.is_same, self._stand_ins))
        return is_known or look.asks_for_cookies or docket.is_stand_in(look)
